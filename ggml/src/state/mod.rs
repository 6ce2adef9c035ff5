//! What a sequence remembers between passes.

mod pages;
mod schema;

use std::fmt;
use std::sync::Arc;

use self::pages::Pages;
use crate::memory::Memory;
use crate::{Error, Plan, Result};

pub(crate) use schema::{CachePlace, CacheShape, Schema};

/// The caches and recurrent state of one sequence. It grows with use.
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
pub struct State {
    schema: Arc<Schema>,
    len: usize,
    /// One for each of the schema's groups.
    pages: Vec<Pages>,
    /// The recurrent state after `len` tokens. When that is 0 it counts as zeros.
    recurrent: Memory,
    /// Where a pass writes the next recurrent state, so that one that fails changes nothing.
    spare: Memory,
    /// The length at the checkpoint: 0 if there is none.
    checkpoint: usize,
    /// The recurrent state at the checkpoint.
    saved: Memory,
}

impl State {
    /// The state of a sequence with no tokens yet.
    pub fn new(plan: &Plan) -> Self {
        let schema = Arc::clone(plan.schema());
        let pages = schema.groups.iter().map(|&group| Pages::new(group)).collect();
        let [recurrent, spare, saved] = Default::default();
        Self { schema, len: 0, pages, recurrent, spare, checkpoint: 0, saved }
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
        let pages: usize = self.pages.iter().map(Pages::memory_bytes).sum();
        pages + self.recurrent.len() + self.spare.len() + self.saved.len()
    }

    /// Whether the last 64 tokens that a pass added can always be rewound exactly. They can unless
    /// there is recurrent state.
    pub fn is_rewindable(&self) -> bool {
        self.schema.recurrent_bytes == 0
    }

    /// Makes sure that [`rewind`](Self::rewind) can come back to this length, by keeping the
    /// recurrent state and the sliding windows. It replaces the last checkpoint.
    pub fn checkpoint(&mut self) -> Result<()> {
        if self.len > 0 {
            self.saved.reserve(self.recurrent.len())?;
            self.saved.bytes_mut().copy_from_slice(self.recurrent.bytes_mut());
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
            self.recurrent.bytes_mut().copy_from_slice(self.saved.bytes_mut());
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

    /// Checks that it can take more tokens from a plan with this schema, and makes room for them.
    pub(crate) fn reserve(&mut self, schema: &Arc<Schema>, tokens: usize) -> Result<()> {
        let invalid = |message| Err(Error::invalid_input(message));
        if !Arc::ptr_eq(&self.schema, schema) && !self.schema.is_like(schema) {
            return invalid(
                "the state was made for another context, or other caches or recurrences",
            );
        }
        let Some(end) = self.len.checked_add(tokens).filter(|&end| i32::try_from(end).is_ok())
        else {
            return invalid("a sequence holds fewer than 2^31 tokens");
        };
        self.recurrent.reserve(schema.recurrent_bytes)?;
        self.spare.reserve(schema.recurrent_bytes)?;
        self.pages.iter_mut().try_for_each(|pages| pages.extend(end))
    }

    /// Accepts the tokens of a pass that has succeeded.
    pub(crate) fn commit(&mut self, tokens: usize) {
        if tokens > 0 {
            self.len += tokens;
            std::mem::swap(&mut self.recurrent, &mut self.spare);
            self.pages.iter_mut().for_each(|pages| pages.recycle(self.len, self.checkpoint));
        }
    }

    /// Where one head's page of a cache lies.
    #[inline]
    pub(crate) fn page(&self, cache: &CachePlace, head: usize, number: usize) -> (&Memory, usize) {
        let (memory, start) = self.pages[cache.group].locate(number);
        (memory, start + cache.offset + head * cache.head.page_bytes())
    }

    /// The recurrent state before a pass, unless it is all zeros, and where the pass writes the next.
    pub(crate) fn recurrent(&self) -> (Option<&Memory>, &Memory) {
        ((self.len > 0).then_some(&self.recurrent), &self.spare)
    }
}

impl fmt::Debug for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("State").field("len", &self.len).finish_non_exhaustive()
    }
}
