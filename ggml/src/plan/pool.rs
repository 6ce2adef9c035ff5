//! The memory that several states share.

use std::fmt;
use std::sync::Arc;

use siskin_kernels::PAGE_TOKENS;

use super::signature::StateSignature;
use super::{Plan, State};
use crate::backend::{CacheGroup, PageKind, PagePool, REWINDABLE_TOKENS, Side, StateLayout};

/// Where some states and their forks get their pages. It counts them, and leaves any limit to its
/// user. It is for `siskin-llm`, and not part of the stable interface.
#[doc(hidden)]
#[derive(Clone)]
pub struct StatePool {
    pub(super) signature: Arc<StateSignature>,
    pub(super) pages: Arc<PagePool>,
}

impl StatePool {
    pub fn new(plan: &Plan) -> Self {
        let pages = PagePool::new(plan.executable.state_layout());
        Self { signature: Arc::clone(&plan.signature), pages }
    }

    /// The state of a sequence with no tokens yet.
    pub fn state(&self) -> State {
        State::empty(self.clone())
    }

    /// The bytes of the pages that states hold. A shared page counts once.
    pub fn used_bytes(&self) -> usize {
        self.pages.used_bytes()
    }

    /// The same, with the free pages that have not been given back.
    pub fn resident_bytes(&self) -> usize {
        self.pages.resident_bytes()
    }

    /// Gives the free pages back to the system.
    pub fn trim(&self) {
        self.pages.trim();
    }

    /// The most that one state with a checkpoint holds on its way to `tokens` tokens, in passes of
    /// up to `batch`.
    pub fn peak_bytes(&self, tokens: usize, batch: usize) -> u64 {
        let layout = self.layout();
        let has_checkpoint = self.needs_checkpoints();
        let pages = |tokens: usize| tokens.div_ceil(PAGE_TOKENS) as u64;
        // The state copies the page in which its checkpoint ends.
        let all = pages(tokens) + u64::from(has_checkpoint);
        let bytes = |group: &CacheGroup| {
            let kept = |window: usize| pages(window.saturating_add(REWINDABLE_TOKENS)) + 1;
            let most = group.window.map_or(all, |window| 2 * kept(window) + pages(batch));
            all.min(most).saturating_mul(group.page_bytes as u64)
        };
        // The current recurrent state, the next, and the checkpoint's.
        let recurrent = 3 * self.recurrent_bytes() as u64;
        layout.groups.iter().map(bytes).fold(recurrent, u64::saturating_add)
    }

    pub(super) fn layout(&self) -> &StateLayout {
        &self.pages.layout
    }

    pub(super) fn needs_checkpoints(&self) -> bool {
        let is_sliding = self.layout().groups.iter().any(|group| group.window.is_some());
        is_sliding || self.signature.has_recurrent_state()
    }

    pub(super) fn recurrent_bytes(&self) -> usize {
        self.layout().recurrent_bytes.iter().sum()
    }

    /// The pages of one copy of the recurrent state: one for each side, or none.
    pub(super) fn recurrent_kinds(&self) -> impl Iterator<Item = PageKind> + use<> {
        let is_recurrent = !self.layout().recurrences.is_empty();
        [Side::Cpu, Side::Gpu].into_iter().filter(move |_| is_recurrent).map(PageKind::Recurrent)
    }
}

impl fmt::Debug for StatePool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("StatePool");
        fields.field("used_bytes", &self.used_bytes()).finish_non_exhaustive()
    }
}
