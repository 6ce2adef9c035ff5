//! What a model's KV cache holds, and how it has fared.

/// The state of a model's KV cache, from [`Model::cache_stats`](crate::Model::cache_stats). Counts
/// are since the model was loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheStats {
    pub(super) hits: u64,
    pub(super) misses: u64,
    pub(super) evictions: u64,
    pub(super) preemptions: u64,
    pub(super) prefixes: usize,
    pub(super) used_bytes: u64,
    pub(super) budget_bytes: u64,
}

impl CacheStats {
    /// The prompts of which at least 16 tokens did not have to be read.
    pub fn hits(&self) -> u64 {
        self.hits
    }

    /// The other prompts.
    pub fn misses(&self) -> u64 {
        self.misses
    }

    /// The shared prefixes that were dropped to free memory.
    pub fn evictions(&self) -> u64 {
        self.evictions
    }

    /// The times that a job of a batch gave up its memory to an older one, to resume later.
    pub fn preemptions(&self) -> u64 {
        self.preemptions
    }

    /// The shared prefixes that are kept now.
    pub fn prefixes(&self) -> usize {
        self.prefixes
    }

    /// The memory that sessions and shared prefixes hold now. What they share counts once.
    pub fn used_bytes(&self) -> u64 {
        self.used_bytes
    }

    /// The most that they may hold: [`cache_memory`](crate::ModelBuilder::cache_memory), or its default.
    pub fn budget_bytes(&self) -> u64 {
        self.budget_bytes
    }
}
