//! What a sequence keeps between passes: its KV cache and its recurrent state.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::signature::StateSignature;
use super::{Plan, StatePool};
use crate::backend::{Page, PageKind, PageTable, REWINDABLE_TOKENS, Sequence};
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
    pool: StatePool,
    now: Snapshot,
    checkpoint: Option<Snapshot>,
    /// Where the next pass writes the recurrent state, by side, unless something shares these.
    next: Vec<Arc<Page>>,
    /// The length before the last pass, while `next` still holds the recurrent state of then.
    previous_len: Option<usize>,
}

/// A sequence at one length. Clones share the pages.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub len: usize,
    /// One for each cache group.
    pub tables: Vec<PageTable>,
    /// By side. There is none before the first token.
    pub recurrent: Vec<Arc<Page>>,
}

impl Snapshot {
    fn slide(&mut self, len: usize) {
        self.tables.iter_mut().for_each(|table| table.slide(len));
    }
}

impl State {
    /// The state of a sequence with no tokens yet.
    pub fn new(plan: &Plan) -> Self {
        Self::empty(StatePool::new(plan))
    }

    pub(super) fn empty(pool: StatePool) -> Self {
        let groups = pool.layout().groups.iter();
        let tables = groups.map(|group| PageTable::new(group.window, Vec::new())).collect();
        let now = Snapshot { len: 0, tables, recurrent: Vec::new() };
        Self { pool, now, checkpoint: None, next: Vec::new(), previous_len: None }
    }

    /// A state with the same tokens and checkpoint, which goes on by itself. It takes constant
    /// time: the two share their pages, and each copies a page only to write to it.
    #[doc(alias("seq_cp", "copy on write"))]
    pub fn fork(&self) -> Self {
        let (now, checkpoint) = (self.now.clone(), self.checkpoint.clone());
        Self { pool: self.pool.clone(), now, checkpoint, next: Vec::new(), previous_len: None }
    }

    /// The number of tokens that it has seen.
    pub fn len(&self) -> usize {
        self.now.len
    }

    /// Whether it has seen no tokens.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that it and its forks use, or have used and keep for later tokens.
    pub fn memory_bytes(&self) -> usize {
        self.pool.resident_bytes()
    }

    /// The bytes that a pass of so many tokens would take from its pool. It is for `siskin-llm`, and
    /// not part of the stable interface.
    #[doc(hidden)]
    pub fn growth_bytes(&self, tokens: usize) -> usize {
        let positions = self.len()..self.len().saturating_add(tokens);
        let tables = self.now.tables.iter().zip(&self.pool.layout().groups);
        let bytes = tables.map(|(table, group)| {
            table.pages_to_reserve(positions.clone()).saturating_mul(group.page_bytes)
        });
        let owns_next = self.next.first().is_some_and(|page| Arc::strong_count(page) == 1);
        let recurrent = if owns_next { 0 } else { self.pool.recurrent_bytes() };
        bytes.fold(recurrent, usize::saturating_add)
    }

    /// Whether the last 64 tokens that a pass added can always be rewound exactly. They can unless
    /// there is recurrent state.
    pub fn is_rewindable(&self) -> bool {
        !self.pool.signature.has_recurrent_state()
    }

    /// Makes sure that [`rewind`](Self::rewind) can come back to this length, by keeping the
    /// recurrent state and the sliding windows. It replaces the last checkpoint.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.checkpoint = self.pool.needs_checkpoints().then(|| self.now.clone());
        self.checkpoint.iter_mut().for_each(|checkpoint| checkpoint.slide(checkpoint.len));
        Ok(())
    }

    /// The length at its checkpoint, or 0. It is for `siskin-llm`, and not part of the stable
    /// interface.
    #[doc(hidden)]
    pub fn checkpoint_len(&self) -> usize {
        self.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.len)
    }

    /// Forgets all but the first `len` tokens, or more than that, and returns the length reached.
    ///
    /// It is exact for full caches, and for sliding ones that still hold the window. Otherwise the
    /// whole state falls back to its checkpoint, if that is early enough, or to 0.
    pub fn rewind(&mut self, len: usize) -> usize {
        let target = self.rewind_target(len);
        self.previous_len = None;
        self.checkpoint.take_if(|checkpoint| checkpoint.len > target);
        match &self.checkpoint {
            _ if target == self.len() => {}
            Some(checkpoint) if checkpoint.len == target => self.now = checkpoint.clone(),
            _ => {
                self.now.len = target;
                self.now.tables.iter_mut().for_each(|table| table.truncate(target));
                // With recurrent state, this is a rewind to 0.
                self.now.recurrent.clear();
            }
        }
        target
    }

    /// Like [`rewind`](Self::rewind), but recurrent state can also go back to the start of the last
    /// pass. It is for `siskin-llm`'s speculative decoding, and not part of the stable interface.
    #[doc(hidden)]
    pub fn rewind_draft(&mut self, len: usize) -> usize {
        let is_nearer = |&start: &usize| (self.rewind_target(len) + 1..=len).contains(&start);
        let can_resume = |&start: &usize| self.now.tables.iter().all(|it| it.can_resume(start));
        let Some(start) = self.previous_len.filter(is_nearer).filter(can_resume) else {
            return self.rewind(len);
        };
        self.checkpoint.take_if(|checkpoint| checkpoint.len > start);
        std::mem::swap(&mut self.now.recurrent, &mut self.next);
        (self.now.len, self.previous_len) = (start, None);
        self.abandon();
        start
    }

    /// The length that [`rewind`](Self::rewind) would reach.
    pub fn rewind_target(&self, len: usize) -> usize {
        if len >= self.len() {
            self.len()
        } else if self.is_rewindable() && self.now.tables.iter().all(|it| it.can_resume(len)) {
            len
        } else {
            Some(self.checkpoint_len()).filter(|&at| at <= len).unwrap_or(0)
        }
    }

    pub(super) fn snapshot(&self) -> &Snapshot {
        &self.now
    }

    /// The same sequence at a later length, with this one as its checkpoint.
    pub(super) fn followed_by(self, now: Snapshot) -> Self {
        let checkpoint = self.pool.needs_checkpoints().then_some(self.now);
        Self { now, checkpoint, previous_len: None, ..self }
    }

    /// Checks that it fits a plan with this signature, and makes room for more tokens.
    pub(super) fn reserve(&mut self, signature: &Arc<StateSignature>, tokens: usize) -> Result<()> {
        let invalid = |message| Err(Error::invalid_input(message));
        if !Arc::ptr_eq(&self.pool.signature, signature) && self.pool.signature != *signature {
            return invalid(
                "the state was made for another context, or other caches or recurrences",
            );
        }
        let Some(end) = self.len().checked_add(tokens).filter(|&end| i32::try_from(end).is_ok())
        else {
            return invalid("a sequence holds fewer than 2^31 tokens");
        };
        if tokens == 0 {
            return Ok(());
        }
        let (pages, start) = (&self.pool.pages, self.len());
        self.previous_len = None;
        // Unlike a count, `get_mut` waits for the reads of a fork that another thread has dropped.
        if self.next.is_empty() || self.next.iter_mut().any(|page| Arc::get_mut(page).is_none()) {
            self.next.clear();
            let take = |kind| pages.take(kind, 1).map(Arc::new);
            self.next = self.pool.recurrent_kinds().map(take).collect::<Result<_>>()?;
        }
        let mut tables = self.now.tables.iter_mut().enumerate();
        tables.try_for_each(|(group, table)| table.reserve(start..end, pages, PageKind::Kv(group)))
    }

    /// What a back end needs to continue it with these rows of a pass.
    pub(super) fn as_sequence(&self, rows: Range<usize>, is_bidirectional: bool) -> Sequence<'_> {
        let Snapshot { len, tables, recurrent } = &self.now;
        Sequence {
            rows,
            position: *len,
            is_bidirectional,
            page_tables: tables,
            current: recurrent,
            next: &self.next,
        }
    }

    /// Accepts the tokens of a pass that has succeeded.
    pub(super) fn commit(&mut self, tokens: usize) {
        if tokens > 0 {
            self.previous_len = Some(self.now.len);
            self.now.len += tokens;
            self.now.slide(self.now.len.saturating_sub(REWINDABLE_TOKENS));
            std::mem::swap(&mut self.now.recurrent, &mut self.next);
        }
    }

    /// Gives back the pages that were reserved for a pass that failed.
    pub(super) fn abandon(&mut self) {
        self.now.tables.iter_mut().for_each(|table| table.truncate(self.now.len));
    }
}

impl fmt::Debug for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("State").field("len", &self.len()).finish_non_exhaustive()
    }
}
