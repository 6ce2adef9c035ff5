//! The memory of a sequence's state, and how steps find its parts. [`State`](crate::State) decides
//! what to keep in it.

use std::ops::Range;
use std::sync::Arc;

use super::{Allocator, Block, CachePlace, PageSlot, PageTable, RecurrencePlace, StateLayout};
use crate::Result;
use crate::memory::{Memory, product};

/// Slabs double in size up to this, so that long caches lie in huge pages.
const SLAB_BYTES: usize = 32 << 20;
/// A GPU needs a dispatch for each slab, so it takes fewer and larger ones.
const GPU_SLAB_BYTES: usize = 256 << 20;
const LEAST_GPU_SLAB_PAGES: usize = 4;

/// The memory of one sequence.
pub(crate) struct StateMemory {
    layout: Arc<StateLayout>,
    /// One for each cache group.
    pub pages: Vec<Slabs>,
    /// By side.
    pub recurrent: [Recurrent; 2],
}

/// Pages of one size, cut out of larger blocks.
#[derive(Default)]
pub(crate) struct Slabs {
    pub slabs: Vec<Block>,
    /// How much of the last slab has been handed out.
    taken: usize,
}

/// A pass reads the *current* copy and writes the *next*. The *saved* one is that of a checkpoint.
#[derive(Default)]
pub(crate) struct Recurrent {
    pub current: Block,
    pub next: Block,
    saved: Block,
}

impl StateMemory {
    pub fn new(layout: &Arc<StateLayout>) -> Self {
        let pages = layout.groups.iter().map(|_| Slabs::default()).collect();
        Self { layout: Arc::clone(layout), pages, recurrent: Default::default() }
    }

    /// The memory that is in use, or has been.
    pub fn bytes(&self) -> usize {
        let copies = self.recurrent.iter().flat_map(|own| [&own.current, &own.next, &own.saved]);
        self.pages.iter().map(Slabs::bytes).chain(copies.map(Block::len)).sum()
    }

    /// A new page for a cache group. It is the first of `wanted` that are about to be asked for.
    pub fn allocate_page(&mut self, group: usize, wanted: usize) -> Result<PageSlot> {
        let (own, group) = (&mut self.pages[group], self.layout.groups[group]);
        if own.slabs.last().is_none_or(|slab| own.taken == slab.len()) {
            let allocator = &self.layout.allocators[group.side as usize];
            let pages = match allocator {
                Allocator::Host => (own.bytes().min(SLAB_BYTES) / group.page_bytes).max(wanted),
                Allocator::Gpu(device, _) => {
                    let most = GPU_SLAB_BYTES.min(device.slot_bytes()) / group.page_bytes;
                    (own.bytes() / group.page_bytes)
                        .max(wanted)
                        .max(LEAST_GPU_SLAB_PAGES)
                        .min(most.max(1))
                }
            };
            let mut slab = Block::default();
            slab.reserve(allocator, product([pages, group.page_bytes])?)?;
            own.slabs.push(slab);
            own.taken = 0;
        }
        own.taken += group.page_bytes;
        Ok(PageSlot { slab: own.slabs.len() - 1, offset: own.taken - group.page_bytes })
    }

    /// Makes room for the current and the next recurrent state.
    pub fn reserve_recurrent(&mut self) -> Result<()> {
        for (side, own) in self.recurrent.iter_mut().enumerate() {
            let (allocator, bytes) =
                (&self.layout.allocators[side], self.layout.recurrent_bytes[side]);
            own.current.reserve(allocator, bytes)?;
            own.next.reserve(allocator, bytes)?;
        }
        Ok(())
    }

    /// Makes the next recurrent state the current one.
    pub fn commit_recurrent(&mut self) {
        self.recurrent.iter_mut().for_each(|own| std::mem::swap(&mut own.current, &mut own.next));
    }

    /// Copies the current recurrent state to the saved one.
    pub fn save_recurrent(&mut self) -> Result<()> {
        for (own, allocator) in self.recurrent.iter_mut().zip(&self.layout.allocators) {
            own.saved.reserve(allocator, own.current.len())?;
        }
        self.recurrent.iter_mut().try_for_each(|own| own.saved.copy_from(&own.current))
    }

    /// Copies the saved recurrent state to the current one.
    pub fn restore_recurrent(&mut self) {
        for (own, allocator) in self.recurrent.iter_mut().zip(&self.layout.allocators) {
            // The state is now wrong, so the next pass must fail.
            if let (Err(error), Allocator::Gpu(device, _)) =
                (own.current.copy_from(&own.saved), allocator)
            {
                device.fail(&error);
            }
        }
    }
}

impl Slabs {
    fn bytes(&self) -> usize {
        self.slabs.iter().rev().skip(1).map(Block::len).sum::<usize>() + self.taken
    }
}

/// One sequence of a pass. It has at least one token, and its memory has room for them all.
pub(crate) struct Sequence<'a> {
    /// Its place on the token axis.
    pub rows: Range<usize>,
    /// The position of its first row. At 0, the current recurrent state counts as zeros.
    pub position: usize,
    /// One for each cache group.
    pub page_tables: &'a [PageTable],
    pub memory: &'a StateMemory,
}

/// The state as the CPU sees it.
impl<'a> Sequence<'a> {
    /// Where one head's page of a KV cache lies.
    #[inline]
    pub fn page(&self, cache: &CachePlace, head: usize, number: usize) -> (&'a Memory, usize) {
        let PageSlot { slab, offset } = self.page_tables[cache.group].slot(number);
        let memory = &self.memory.pages[cache.group].slabs[slab].host;
        (memory, offset + cache.offset + head * cache.head.page_bytes())
    }

    /// The recurrent state before the pass, unless it is all zeros.
    pub fn recurrent(&self, place: RecurrencePlace) -> Option<&'a Memory> {
        (self.position > 0).then_some(&self.memory.recurrent[place.side as usize].current.host)
    }

    /// Where the pass writes the next recurrent state.
    pub fn next_recurrent(&self, place: RecurrencePlace) -> &'a Memory {
        &self.memory.recurrent[place.side as usize].next.host
    }
}
