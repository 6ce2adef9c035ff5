//! The pages of one sequence's caches.

use std::ops::Range;

use siskin_kernels::PAGE_TOKENS;

use super::schema::Group;
use crate::Result;
use crate::memory::{Memory, product};

/// How far back a sliding cache can always be rewound.
const REWINDABLE_TOKENS: usize = 64;
/// Slabs double in size up to this, so that long caches lie in huge pages.
const SLAB_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
struct Slot {
    slab: usize,
    offset: usize,
}

pub(super) struct Pages {
    group: Group,
    /// By page number. A sliding cache has gaps where it has forgotten.
    table: Vec<Option<Slot>>,
    free: Vec<Slot>,
    slabs: Vec<Memory>,
    /// How much of the last slab has been handed out.
    taken: usize,
}

impl Pages {
    pub fn new(group: Group) -> Self {
        Self { group, table: Vec::new(), free: Vec::new(), slabs: Vec::new(), taken: 0 }
    }

    pub fn memory_bytes(&self) -> usize {
        self.slabs.iter().rev().skip(1).map(Memory::len).sum::<usize>() + self.taken
    }

    #[inline]
    pub fn locate(&self, number: usize) -> (&Memory, usize) {
        let slot = self.table[number].expect("a page within the window is kept");
        (&self.slabs[slot.slab], slot.offset)
    }

    /// Makes room for the positions below `end`.
    pub fn extend(&mut self, end: usize) -> Result<()> {
        let wanted = end.div_ceil(PAGE_TOKENS);
        while self.table.len() < wanted {
            let slot = match self.free.pop() {
                Some(slot) => slot,
                None => self.take_fresh(wanted - self.table.len())?,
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

    /// Frees the pages that the window has left, but for those that the checkpoint needs.
    pub fn recycle(&mut self, len: usize, checkpoint: usize) {
        let end = self.needed_at(len.saturating_sub(REWINDABLE_TOKENS)).start;
        let saved = self.needed_at(checkpoint);
        for number in (0..end).rev().filter(|number| !saved.contains(number)) {
            self.free.extend(self.table[number].take());
        }
    }

    /// The pages, of those in use at this length, that the next token reads or is written to.
    fn needed_at(&self, len: usize) -> Range<usize> {
        let first = self.group.window.map_or(0, |window| (len + 1).saturating_sub(window));
        first / PAGE_TOKENS..len.div_ceil(PAGE_TOKENS)
    }

    /// A page that was never used, when `wanted` are about to be asked for.
    fn take_fresh(&mut self, wanted: usize) -> Result<Slot> {
        let page_bytes = self.group.page_bytes;
        if self.slabs.last().is_none_or(|slab| self.taken == slab.len()) {
            let doubled = self.memory_bytes().min(SLAB_BYTES) / page_bytes;
            self.slabs.push(Memory::new(product([doubled.max(wanted), page_bytes])?)?);
            self.taken = 0;
        }
        self.taken += page_bytes;
        Ok(Slot { slab: self.slabs.len() - 1, offset: self.taken - page_bytes })
    }
}
