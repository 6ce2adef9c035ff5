//! Models whose KV caches count against one budget.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::KvCache;

/// Models that [share a budget](crate::ModelBuilder::cache_group) for their KV caches. A clone is the
/// same group, and a model leaves it when it is dropped.
#[derive(Clone, Default)]
pub struct CacheGroup(Arc<Mutex<Vec<Weak<KvCache>>>>);

impl CacheGroup {
    /// A group with no model yet.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn add(&self, cache: &Arc<KvCache>) {
        let mut members = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        members.retain(|member| member.strong_count() > 0);
        members.push(Arc::downgrade(cache));
    }

    pub(super) fn others(&self, own: &KvCache) -> Vec<Arc<KvCache>> {
        let members = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let others = members.iter().filter(|member| !std::ptr::eq(member.as_ptr(), own));
        others.filter_map(Weak::upgrade).collect()
    }
}

impl fmt::Debug for CacheGroup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("CacheGroup").finish_non_exhaustive()
    }
}
