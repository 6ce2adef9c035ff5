//! The page table of a paged KV cache.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::PAGE_TOKENS;

use super::{Page, PageKind, PagePool};
use crate::Result;

/// How far back a sliding cache can always be rewound.
pub(crate) const REWINDABLE_TOKENS: usize = 64;

/// The pages of one cache group of one sequence. Each holds [`PAGE_TOKENS`] positions.
///
/// Clones share the table and its pages, and copy either only to change it.
#[derive(Clone)]
pub(crate) struct PageTable {
    window: Option<usize>,
    /// By page number. With a sliding window, the pages that have been dropped are gaps.
    table: Arc<Vec<Option<Arc<Page>>>>,
}

impl PageTable {
    pub fn new(window: Option<usize>, table: Vec<Option<Arc<Page>>>) -> Self {
        Self { window, table: Arc::new(table) }
    }

    #[inline]
    pub fn page(&self, number: usize) -> &Arc<Page> {
        self.table[number].as_ref().expect("a page within the window is kept")
    }

    /// The number of pages that [`reserve`](Self::reserve) would take.
    pub fn pages_to_reserve(&self, positions: Range<usize>) -> usize {
        let is_shared =
            |number| Arc::strong_count(&self.table) > 1 || Arc::strong_count(self.page(number)) > 1;
        let copies = usize::from(partly_filled(positions.start).is_some_and(is_shared));
        copies + positions.end.div_ceil(PAGE_TOKENS).saturating_sub(self.table.len())
    }

    /// Gives these positions, which follow the last that was written, pages that nothing shares.
    pub fn reserve(
        &mut self,
        positions: Range<usize>,
        pool: &Arc<PagePool>,
        kind: PageKind,
    ) -> Result<()> {
        let table = Arc::make_mut(&mut self.table);
        if let Some(page) = partly_filled(positions.start).and_then(|last| table[last].as_mut())
            && Arc::get_mut(page).is_none()
        {
            *page = Arc::new(page.duplicate()?);
        }
        let wanted = positions.end.div_ceil(PAGE_TOKENS);
        while table.len() < wanted {
            table.push(Some(Arc::new(pool.take(kind, wanted - table.len())?)));
        }
        Ok(())
    }

    /// Keeps the positions below `len`.
    pub fn truncate(&mut self, len: usize) {
        let kept = len.div_ceil(PAGE_TOKENS);
        if kept < self.table.len() {
            Arc::make_mut(&mut self.table).truncate(kept);
        }
    }

    /// Whether a sequence could go on from this length.
    pub fn can_resume(&self, len: usize) -> bool {
        self.window.is_none()
            || self.table[pages_needed(self.window, len)].iter().all(Option::is_some)
    }

    /// Drops the pages that are behind the window at this length.
    pub fn slide(&mut self, len: usize) {
        let end = pages_needed(self.window, len).start;
        if end > 0 && self.table[end - 1].is_some() {
            Arc::make_mut(&mut self.table)[..end].fill(None);
        }
    }
}

/// The pages, of those in use at this length, that the next token reads or is written to.
pub(crate) fn pages_needed(window: Option<usize>, len: usize) -> Range<usize> {
    let first = window.map_or(0, |window| (len + 1).saturating_sub(window));
    first / PAGE_TOKENS..len.div_ceil(PAGE_TOKENS)
}

/// The page that holds the last of `len` positions, if it has room for more.
pub(crate) fn partly_filled(len: usize) -> Option<usize> {
    (!len.is_multiple_of(PAGE_TOKENS)).then_some(len / PAGE_TOKENS)
}
