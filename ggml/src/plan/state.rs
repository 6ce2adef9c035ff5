//! What a sequence keeps between passes: its KV cache and its recurrent state.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Plan;
use super::signature::StateSignature;
use crate::backend::{PageTable, Sequence, StateMemory};
use crate::{Error, Result};

/// The KV caches and recurrent state of one sequence. It grows with use.
///
/// It fits any plan of the same context that declares the same state, in the same order.
///
/// ```
/// use siskin_ggml::{Attention, CacheOptions, Context, Graph, Rope, State};
///
/// let graph = Graph::new(&Context::new()?);
/// let tokens = graph.dim("tokens");
/// let [q, k, v] = ["q", "k", "v"].map(|name| graph.input::<f32>(name, (tokens, 8, 64)));
/// let (at, rope) = (graph.positions(tokens), Rope::halves(64).base(1e6));
/// let cache = graph.cache(k.rope(at, &rope), v, &CacheOptions::new().window(512));
/// graph.output("o", q.rope(at, &rope).attention(cache, &Attention::new()));
/// let mut plan = graph.plan()?;
///
/// // Five tokens of one sequence and one of another, in one pass.
/// let (mut a, mut b) = (State::new(&plan), State::new(&plan));
/// for name in ["q", "k", "v"] {
///     plan.set(name, &[0.0f32; 6 * 8 * 64])?;
/// }
/// plan.pass().sequence(&mut a, 5).sequence(&mut b, 1).run()?;
/// assert_eq!((a.len(), b.len()), (5, 1));
/// assert_eq!(a.rewind(3), 3);
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
#[doc(alias("KV cache", "kv_cache"))]
pub struct State {
    signature: Arc<StateSignature>,
    len: usize,
    /// The length at the checkpoint: 0 if there is none.
    checkpoint: usize,
    /// One for each cache group.
    pages: Vec<PageTable>,
    memory: StateMemory,
}

impl State {
    /// The state of a sequence with no tokens yet.
    pub fn new(plan: &Plan) -> Self {
        let layout = plan.executable.state_layout();
        Self {
            signature: Arc::clone(&plan.signature),
            len: 0,
            checkpoint: 0,
            pages: layout.groups.iter().map(|group| PageTable::new(group.window)).collect(),
            memory: StateMemory::new(layout),
        }
    }

    /// The number of tokens that it has seen.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has seen no tokens.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory that it uses, or has used and keeps for later tokens.
    pub fn memory_bytes(&self) -> usize {
        self.memory.bytes()
    }

    /// Whether the last 64 tokens that a pass added can always be rewound exactly. They can unless
    /// there is recurrent state.
    pub fn is_rewindable(&self) -> bool {
        !self.signature.has_recurrent_state()
    }

    /// Makes sure that [`rewind`](Self::rewind) can come back to this length, by keeping the
    /// recurrent state and the sliding windows. It replaces the last checkpoint.
    pub fn checkpoint(&mut self) -> Result<()> {
        if self.len > 0 {
            self.memory.save_recurrent()?;
        }
        self.checkpoint = self.len;
        Ok(())
    }

    /// Forgets all but the first `len` tokens, or more than that, and returns the length reached.
    ///
    /// It is exact for full caches, and for sliding ones that still hold the window. Otherwise the
    /// whole state falls back to its checkpoint, if that is early enough, or to 0.
    pub fn rewind(&mut self, len: usize) -> usize {
        let target = self.rewind_target(len);
        if target < self.checkpoint {
            self.checkpoint = 0;
        } else if target > 0 && target < self.len {
            self.memory.restore_recurrent();
        }
        self.len = target;
        self.pages.iter_mut().for_each(|pages| pages.truncate(target));
        target
    }

    /// The length that [`rewind`](Self::rewind) would reach.
    pub fn rewind_target(&self, len: usize) -> usize {
        if len >= self.len {
            self.len
        } else if self.is_rewindable() && self.pages.iter().all(|pages| pages.can_resume(len)) {
            len
        } else if self.checkpoint <= len {
            self.checkpoint
        } else {
            0
        }
    }

    /// Checks that it fits a plan with this signature, and makes room for more tokens.
    pub(super) fn reserve(&mut self, signature: &Arc<StateSignature>, tokens: usize) -> Result<()> {
        let invalid = |message| Err(Error::invalid_input(message));
        if !Arc::ptr_eq(&self.signature, signature) && self.signature != *signature {
            return invalid(
                "the state was made for another context, or other caches or recurrences",
            );
        }
        let Some(end) = self.len.checked_add(tokens).filter(|&end| i32::try_from(end).is_ok())
        else {
            return invalid("a sequence holds fewer than 2^31 tokens");
        };
        self.memory.reserve_recurrent()?;
        for (group, pages) in self.pages.iter_mut().enumerate() {
            pages.extend(end, |wanted| self.memory.allocate_page(group, wanted))?;
        }
        Ok(())
    }

    /// What a back end needs to continue it with these rows of a pass.
    pub(super) fn as_sequence(&self, rows: Range<usize>) -> Sequence<'_> {
        Sequence { rows, position: self.len, page_tables: &self.pages, memory: &self.memory }
    }

    /// Accepts the tokens of a pass that has succeeded.
    pub(super) fn commit(&mut self, tokens: usize) {
        if tokens > 0 {
            self.len += tokens;
            self.memory.commit_recurrent();
            self.pages.iter_mut().for_each(|pages| pages.recycle(self.len, self.checkpoint));
        }
    }
}

impl fmt::Debug for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("State").field("len", &self.len).finish_non_exhaustive()
    }
}
