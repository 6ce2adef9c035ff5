//! Allocating a sequence's state, and finding its parts during a pass.

use std::any::Any;
use std::ops::Range;

use super::{CachePlace, StateLayout};
use crate::Result;
use crate::backend::{PageSlot, PageTable, Sequence, StateMemory};
use crate::memory::{Memory, product};

/// Slabs double in size up to this, so that long caches lie in huge pages.
const SLAB_BYTES: usize = 32 << 20;

pub(crate) struct CpuState {
    /// One for each cache group.
    pages: Vec<PageAllocator>,
    recurrent_bytes: usize,
    current: Memory,
    next: Memory,
    saved: Memory,
}

impl CpuState {
    pub fn new(layout: &StateLayout) -> Self {
        let allocator = |&page_bytes| PageAllocator { page_bytes, slabs: Vec::new(), taken: 0 };
        let pages = layout.page_bytes.iter().map(allocator).collect();
        let [current, next, saved] = Default::default();
        Self { pages, recurrent_bytes: layout.recurrent_bytes, current, next, saved }
    }
}

impl StateMemory for CpuState {
    fn bytes(&self) -> usize {
        let pages: usize = self.pages.iter().map(PageAllocator::bytes).sum();
        pages + self.current.len() + self.next.len() + self.saved.len()
    }

    fn allocate_page(&mut self, group: usize, wanted: usize) -> Result<PageSlot> {
        self.pages[group].allocate(wanted)
    }

    fn reserve_recurrent(&mut self) -> Result<()> {
        self.current.reserve(self.recurrent_bytes)?;
        self.next.reserve(self.recurrent_bytes)
    }

    fn commit_recurrent(&mut self) {
        std::mem::swap(&mut self.current, &mut self.next);
    }

    fn save_recurrent(&mut self) -> Result<()> {
        self.saved.reserve(self.current.len())?;
        self.saved.bytes_mut().copy_from_slice(self.current.bytes_mut());
        Ok(())
    }

    fn restore_recurrent(&mut self) {
        self.current.bytes_mut().copy_from_slice(self.saved.bytes_mut());
    }
}

/// Cuts pages of one size out of larger slabs.
struct PageAllocator {
    page_bytes: usize,
    slabs: Vec<Memory>,
    /// How much of the last slab has been handed out.
    taken: usize,
}

impl PageAllocator {
    fn bytes(&self) -> usize {
        self.slabs.iter().rev().skip(1).map(Memory::len).sum::<usize>() + self.taken
    }

    fn allocate(&mut self, wanted: usize) -> Result<PageSlot> {
        if self.slabs.last().is_none_or(|slab| self.taken == slab.len()) {
            let doubled = self.bytes().min(SLAB_BYTES) / self.page_bytes;
            self.slabs.push(Memory::new(product([doubled.max(wanted), self.page_bytes])?)?);
            self.taken = 0;
        }
        self.taken += self.page_bytes;
        Ok(PageSlot { slab: self.slabs.len() - 1, offset: self.taken - self.page_bytes })
    }
}

/// A [`Sequence`] whose memory is known to be the CPU's, so that steps reach it directly.
pub(crate) struct CpuSequence<'a> {
    pub rows: Range<usize>,
    pub position: usize,
    page_tables: &'a [PageTable],
    state: &'a CpuState,
}

impl<'a> CpuSequence<'a> {
    pub fn new(&Sequence { ref rows, position, page_tables, memory }: &Sequence<'a>) -> Self {
        let state = (memory as &dyn Any).downcast_ref().expect("the state is of this context");
        Self { rows: rows.clone(), position, page_tables, state }
    }

    /// Where one head's page of a KV cache lies.
    #[inline]
    pub fn page(&self, cache: &CachePlace, head: usize, number: usize) -> (&'a Memory, usize) {
        let PageSlot { slab, offset } = self.page_tables[cache.group].slot(number);
        let memory = &self.state.pages[cache.group].slabs[slab];
        (memory, offset + cache.offset + head * cache.head.page_bytes())
    }

    /// The recurrent state before the pass, unless it is all zeros.
    pub fn recurrent(&self) -> Option<&'a Memory> {
        (self.position > 0).then_some(&self.state.current)
    }

    /// Where the pass writes the next recurrent state.
    pub fn next_recurrent(&self) -> &'a Memory {
        &self.state.next
    }
}
