//! How steps find the parts of a sequence's state.

use std::ops::Range;
use std::sync::Arc;

use super::{CachePlace, Page, PageTable, RecurrencePlace};
use crate::memory::Memory;

/// One sequence of a pass. It has at least one token, and nothing shares the pages that they fill.
pub(crate) struct Sequence<'a> {
    /// Its place on the token axis.
    pub rows: Range<usize>,
    /// The position of its first row.
    pub position: usize,
    /// Whether its tokens of this pass see each other.
    pub is_bidirectional: bool,
    /// One for each cache group.
    pub page_tables: &'a [PageTable],
    /// The recurrent state before the pass, by side. There is none at position 0, where it counts as
    /// zeros.
    pub current: &'a [Arc<Page>],
    /// Where the pass writes the recurrent state, by side.
    pub next: &'a [Arc<Page>],
}

/// The state as the CPU sees it.
impl<'a> Sequence<'a> {
    /// Where one head's page of a KV cache lies.
    #[inline]
    pub fn page(&self, cache: &CachePlace, head: usize, number: usize) -> (&'a Memory, usize) {
        let page = self.page_tables[cache.group].page(number);
        (&page.slab().host, page.offset() + cache.offset + head * cache.head.page_bytes())
    }

    /// The recurrent state before the pass, unless it is all zeros.
    pub fn recurrent(&self, place: RecurrencePlace) -> Option<&'a Memory> {
        self.current.get(place.side as usize).map(|page| &page.slab().host)
    }

    /// Where the pass writes the next recurrent state.
    pub fn next_recurrent(&self, place: RecurrencePlace) -> &'a Memory {
        &self.next[place.side as usize].slab().host
    }
}
