//! A model's KV cache as a whole: the prefixes that its sessions share, and the budget for it all.
//!
//! Every session takes its pages from one pool. A session that shares publishes forks of its state
//! in a tree, by their tokens, and goes on from the longest prefix that it finds there. Before each
//! pass, the least recently used prefixes are evicted until the pass fits the budget.

mod budget;
mod group;
mod stats;
mod tree;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use siskin_ggml::{State, StatePool};

pub(crate) use budget::Budget;
pub use group::CacheGroup;
pub use stats::CacheStats;
pub(crate) use tree::{EntryId, Key};

use crate::Result;
use crate::network::AdapterScales;
use tree::PrefixTree;

/// Fewer tokens than this are read again sooner than they are waited for, checkpointed or loaded.
pub(crate) const LEAST_SHARED: usize = 16;

/// Prefixes that share nearly all their pages cost the budget little, so their number is limited too.
const MOST_PREFIXES: usize = 4096;

/// Counts a model's networks. When it leaves its GPU, the states of the earlier one are lost.
pub(crate) type NetworkId = usize;

pub(crate) struct KvCache {
    pub budget: Budget,
    group: CacheGroup,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    /// There is none between a GPU's fault and the next load.
    pool: Option<StatePool>,
    network: NetworkId,
    tree: PrefixTree,
    stats: CacheStats,
}

/// What the tree knows of some tokens.
pub(crate) struct Found {
    /// The state of the longest prefix that can be continued, if it is longer than was asked.
    pub state: Option<(State, NetworkId)>,
    /// The length at which they part from every sequence in the tree.
    pub branch: usize,
}

impl KvCache {
    pub fn new(budget: Budget, pool: StatePool, group: CacheGroup) -> Arc<Self> {
        let inner = Mutex::new(Inner { pool: Some(pool), ..Inner::default() });
        let cache = Arc::new(Self { budget, group, inner });
        cache.group.add(&cache);
        cache
    }

    /// Forgets every prefix, and uses this network's pool from now on.
    pub fn replace_pool(&self, pool: Option<StatePool>, network: NetworkId) {
        let mut inner = self.lock();
        (inner.pool, inner.network, inner.tree) = (pool, network, PrefixTree::default());
    }

    pub fn pool(&self) -> Option<(StatePool, NetworkId)> {
        let inner = self.lock();
        Some((inner.pool.clone()?, inner.network))
    }

    /// Looks for a prefix of more than `known` of these tokens.
    pub fn find(&self, key: Key, known: usize) -> Found {
        let mut inner = self.lock();
        let (state, branch) = inner.tree.find(key, known);
        Found { state: state.map(|state| (state, inner.network)), branch }
    }

    /// Offers a state that has read a prefix of `tokens`. A checkpoint stays when a longer prefix
    /// follows it.
    pub fn publish(&self, (scales, tokens): Key, state: (&State, NetworkId), is_checkpoint: bool) {
        let (mut inner, (state, network)) = (self.lock(), state);
        let mut fork = state.fork();
        // The fork lets go of the earlier checkpoint's pages.
        if network == inner.network && !fork.is_empty() && fork.checkpoint().is_ok() {
            inner.tree.insert((scales, &tokens[..fork.len()]), fork, is_checkpoint);
        }
        if inner.tree.len() > MOST_PREFIXES {
            inner.evict();
        }
    }

    /// Evicts until the bytes that `growth` counts fit the budget. It counts again each time, since
    /// a page that is no longer shared need not be copied.
    pub fn make_room(&self, growth: impl Fn(&StatePool) -> u64) -> Result<()> {
        let pool = self.pool().map(|(pool, _)| pool).filter(|pool| growth(pool) > 0);
        let Some(pool) = pool else { return Ok(()) };
        // Other models give way first. Only one cache is ever locked at a time.
        let own = growth(&pool).saturating_add(pool.resident_bytes() as u64);
        let others = self.group.others(self).into_iter().fold(0u64, |held, other| {
            held + other.shrink_to(self.budget.idle.saturating_sub(own.saturating_add(held)))
        });
        let mut inner = self.lock();
        let needed = || growth(&pool).saturating_add(others + pool.used_bytes() as u64);
        while needed() > self.budget.idle && inner.evict() {}
        // Free pages of one kind are of no use to another.
        if growth(&pool).saturating_add(others + pool.resident_bytes() as u64) > self.budget.idle {
            pool.trim();
        }
        self.budget.check(needed())
    }

    /// Gives back what is idle beyond these bytes, and says how many it still holds.
    fn shrink_to(&self, bytes: u64) -> u64 {
        let mut inner = self.lock();
        let Some(pool) = inner.pool.clone() else { return 0 };
        while pool.used_bytes() as u64 > bytes && inner.evict() {}
        if pool.resident_bytes() as u64 > bytes {
            pool.trim();
        }
        pool.used_bytes() as u64
    }

    /// Evicts every prefix, and says how many bytes have gone back to the system.
    pub fn release(&self) -> u64 {
        let mut inner = self.lock();
        let Some(pool) = inner.pool.clone() else { return 0 };
        let before = pool.resident_bytes();
        while inner.evict() {}
        pool.trim();
        before.saturating_sub(pool.resident_bytes()) as u64
    }

    /// Gives the free pages back to the system.
    pub fn trim(&self) {
        self.lock().pool.iter().for_each(StatePool::trim);
    }

    /// The prefixes that no other continues, most recently used first.
    pub fn leaves(&self) -> Vec<EntryId> {
        self.lock().tree.leaves()
    }

    /// The tokens of a prefix, unless it has been used or evicted since it was listed.
    pub fn tokens_of(&self, entry: EntryId) -> Option<(AdapterScales, Vec<u32>)> {
        self.lock().tree.tokens_of(entry)
    }

    /// The states of all the prefixes of these tokens, shortest first.
    pub fn states_along(&self, key: Key) -> Vec<State> {
        self.lock().tree.states_along(key)
    }

    pub fn count_prompt(&self, cached_tokens: usize) {
        let stats = &mut self.lock().stats;
        *if cached_tokens >= LEAST_SHARED { &mut stats.hits } else { &mut stats.misses } += 1;
    }

    pub fn count_preemption(&self) {
        self.lock().stats.preemptions += 1;
    }

    pub fn stats(&self) -> CacheStats {
        let inner = self.lock();
        CacheStats {
            prefixes: inner.tree.len(),
            used_bytes: inner.pool.as_ref().map_or(0, StatePool::used_bytes) as u64,
            budget_bytes: self.budget.most,
            ..inner.stats
        }
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn evict(&mut self) -> bool {
        let has_evicted = self.tree.evict();
        self.stats.evictions += u64::from(has_evicted);
        has_evicted
    }
}
