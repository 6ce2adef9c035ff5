//! The page table of a paged KV cache.

use std::ops::Range;

use siskin_kernels::PAGE_TOKENS;

use crate::Result;

/// How far back a sliding cache can always be rewound.
const REWINDABLE_TOKENS: usize = 64;

/// Where a back end has put a page: in which of its allocations, and at which byte.
#[derive(Clone, Copy)]
pub(crate) struct PageSlot {
    pub slab: usize,
    pub offset: usize,
}

/// The pages of one cache group of one sequence. Each holds [`PAGE_TOKENS`] positions.
pub(crate) struct PageTable {
    window: Option<usize>,
    /// By page number. With a sliding window, the pages that have been freed are gaps.
    table: Vec<Option<PageSlot>>,
    free: Vec<PageSlot>,
}

impl PageTable {
    pub fn new(window: Option<usize>) -> Self {
        Self { window, table: Vec::new(), free: Vec::new() }
    }

    #[inline]
    pub fn slot(&self, number: usize) -> PageSlot {
        self.table[number].expect("a page within the window is kept")
    }

    /// Makes room for the positions below `end`. When no page is free it calls `allocate`, with the
    /// number that are still wanted.
    pub fn extend(
        &mut self,
        end: usize,
        mut allocate: impl FnMut(usize) -> Result<PageSlot>,
    ) -> Result<()> {
        let wanted = end.div_ceil(PAGE_TOKENS);
        while self.table.len() < wanted {
            let slot = match self.free.pop() {
                Some(slot) => slot,
                None => allocate(wanted - self.table.len())?,
            };
            self.table.push(Some(slot));
        }
        Ok(())
    }

    /// Keeps the positions below `len`.
    pub fn truncate(&mut self, len: usize) {
        let kept = len.div_ceil(PAGE_TOKENS).min(self.table.len());
        self.free.extend(self.table.drain(kept..).rev().flatten());
    }

    /// Whether a sequence could go on from this length.
    pub fn can_resume(&self, len: usize) -> bool {
        self.table[self.needed_at(len)].iter().all(Option::is_some)
    }

    /// Frees the pages that have slid out of the window, except those that the checkpoint needs.
    pub fn recycle(&mut self, len: usize, checkpoint: usize) {
        let end = self.needed_at(len.saturating_sub(REWINDABLE_TOKENS)).start;
        let saved = self.needed_at(checkpoint);
        for number in (0..end).rev().filter(|number| !saved.contains(number)) {
            self.free.extend(self.table[number].take());
        }
    }

    /// The pages, of those in use at this length, that the next token reads or is written to.
    fn needed_at(&self, len: usize) -> Range<usize> {
        let first = self.window.map_or(0, |window| (len + 1).saturating_sub(window));
        first / PAGE_TOKENS..len.div_ceil(PAGE_TOKENS)
    }
}
