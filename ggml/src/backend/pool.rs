//! The pool that pages come from, and go back to when their last holder drops them.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Allocator, Block, Side, StateLayout};
use crate::Result;
use crate::memory::{HUGE_PAGE, product};

/// Slabs double in size up to this, so that long caches lie in huge pages.
const SLAB_BYTES: usize = 32 << 20;
/// In a smaller slab, the unused rest of a huge page would be much beside the bytes that are counted.
const LEAST_HUGE_SLAB_BYTES: usize = 4 * HUGE_PAGE;
/// A GPU needs a dispatch for each slab, so it takes fewer and larger ones.
const GPU_SLAB_BYTES: usize = 256 << 20;
const LEAST_GPU_SLAB_PAGES: usize = 4;

/// What a page holds.
#[derive(Clone, Copy)]
pub(crate) enum PageKind {
    /// Some tokens of every cache in the cache group with this number.
    Kv(usize),
    /// All of one side's recurrent state. It has a slab to itself.
    Recurrent(Side),
}

pub(crate) struct PagePool {
    pub layout: Arc<StateLayout>,
    /// One for each cache group, and then one for each side.
    lists: Mutex<Vec<FreeList>>,
}

/// The pages of one kind that nothing holds.
#[derive(Default)]
struct FreeList {
    /// Pages that have been written, and so take up memory.
    resident: Vec<Place>,
    untouched: Vec<Place>,
    /// The bytes of the pages that are held, and of those that are `resident`.
    used_bytes: usize,
    resident_bytes: usize,
    /// The number of pages in all the slabs.
    capacity: usize,
}

#[derive(Clone)]
struct Place {
    slab: Arc<Block>,
    offset: usize,
}

/// A part of a slab that no other page has. It starts with any contents.
pub(crate) struct Page {
    place: Place,
    kind: PageKind,
    pool: Arc<PagePool>,
}

impl PagePool {
    pub fn new(layout: &Arc<StateLayout>) -> Arc<Self> {
        let lists = (0..layout.groups.len() + 2).map(|_| FreeList::default()).collect();
        Arc::new(Self { layout: Arc::clone(layout), lists: Mutex::new(lists) })
    }

    pub fn page_bytes(&self, kind: PageKind) -> usize {
        match kind {
            PageKind::Kv(group) => self.layout.groups[group].page_bytes,
            PageKind::Recurrent(side) => self.layout.recurrent_bytes[side as usize],
        }
    }

    /// The bytes of the pages that are held.
    pub fn used_bytes(&self) -> usize {
        self.lists().iter().map(|list| list.used_bytes).sum()
    }

    /// The same, with the free pages that still take up memory.
    pub fn resident_bytes(&self) -> usize {
        self.lists().iter().map(|list| list.used_bytes + list.resident_bytes).sum()
    }

    /// Takes a page. It is the first of `wanted` that are about to be asked for.
    pub fn take(self: &Arc<Self>, kind: PageKind, wanted: usize) -> Result<Page> {
        let (mut lists, bytes) = (self.lists(), self.page_bytes(kind));
        let list = &mut lists[self.index(kind)];
        let place = match list.resident.pop() {
            Some(place) => {
                list.resident_bytes -= bytes;
                place
            }
            None => {
                if list.untouched.is_empty() {
                    list.untouched = self.new_slab(kind, wanted.max(list.capacity))?;
                    list.capacity += list.untouched.len();
                }
                list.untouched.pop().expect("a slab has a page")
            }
        };
        list.used_bytes += bytes;
        Ok(Page { place, kind, pool: Arc::clone(self) })
    }

    /// Gives the free pages back to the system. A GPU can take only slabs that are wholly free.
    pub fn trim(&self) {
        let mut lists = self.lists();
        let recurrent = [Side::Cpu, Side::Gpu].map(PageKind::Recurrent);
        for kind in (0..self.layout.groups.len()).map(PageKind::Kv).chain(recurrent) {
            lists[self.index(kind)].trim(self.page_bytes(kind));
        }
    }

    /// The places in a slab of up to `wanted` pages, the first last.
    fn new_slab(&self, kind: PageKind, wanted: usize) -> Result<Vec<Place>> {
        let (allocator, bytes) = (self.allocator(kind), self.page_bytes(kind));
        let allocate = |pages: usize| -> Result<_> {
            let slab = Arc::new(Block::new(allocator, product([pages, bytes])?)?);
            if pages > 1 && slab.len() < LEAST_HUGE_SLAB_BYTES {
                slab.host.avoid_huge_pages();
            }
            let place = |index| Place { slab: Arc::clone(&slab), offset: index * bytes };
            Ok((0..pages).rev().map(place).collect())
        };
        match (kind, allocator) {
            (PageKind::Recurrent(_), _) => allocate(1),
            (_, Allocator::Host) => {
                allocate(wanted.min(SLAB_BYTES / bytes.max(1)).max(1)).or_else(|_| allocate(1))
            }
            (_, Allocator::Gpu(device, _)) => {
                let most = GPU_SLAB_BYTES.min(device.slot_bytes()) / bytes.max(1);
                allocate(wanted.max(LEAST_GPU_SLAB_PAGES).min(most).max(1))
            }
        }
    }

    fn allocator(&self, kind: PageKind) -> &Allocator {
        let side = match kind {
            PageKind::Kv(group) => self.layout.groups[group].side,
            PageKind::Recurrent(side) => side,
        };
        &self.layout.allocators[side as usize]
    }

    fn index(&self, kind: PageKind) -> usize {
        match kind {
            PageKind::Kv(group) => group,
            PageKind::Recurrent(side) => self.layout.groups.len() + side as usize,
        }
    }

    fn lists(&self) -> MutexGuard<'_, Vec<FreeList>> {
        self.lists.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl FreeList {
    fn trim(&mut self, page_bytes: usize) {
        for Place { slab, offset } in &self.resident {
            // SAFETY: nothing holds a page that is on the list.
            unsafe { slab.host.discard(*offset..offset + page_bytes) };
        }
        let mut free = std::mem::take(&mut self.untouched);
        free.append(&mut self.resident);
        self.resident_bytes = 0;
        free.sort_unstable_by_key(|place| (Arc::as_ptr(&place.slab), !place.offset));
        for places in free.chunk_by(|a, b| Arc::ptr_eq(&a.slab, &b.slab)) {
            if places.len() * page_bytes == places[0].slab.len() {
                self.capacity -= places.len();
            } else {
                self.untouched.extend_from_slice(places);
            }
        }
    }
}

impl Page {
    #[inline]
    pub fn slab(&self) -> &Block {
        &self.place.slab
    }

    /// Where it starts in its slab.
    #[inline]
    pub fn offset(&self) -> usize {
        self.place.offset
    }

    pub fn len(&self) -> usize {
        self.pool.page_bytes(self.kind)
    }

    /// Another page with the same contents.
    pub fn duplicate(&self) -> Result<Self> {
        let mut copy = self.pool.take(self.kind, 1)?;
        match self.slab().gpu_only() {
            None => copy.write(self.slab().host.part(self.range()))?,
            Some(source) => {
                let target = copy.slab().gpu_only().expect("pages of a kind have one allocator");
                target.copy_from(copy.offset(), source, self.offset(), self.len())?;
            }
        }
        Ok(copy)
    }

    /// Copies all its bytes out.
    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        match self.slab().gpu_only() {
            None => bytes.copy_from_slice(self.slab().host.part(self.range())),
            Some(buffer) => buffer.read(self.offset(), bytes)?,
        }
        Ok(())
    }

    /// Replaces all its bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self.slab().gpu_only() {
            // SAFETY: no other page has these bytes, and `&mut self` keeps readers of this one away.
            None => unsafe { self.slab().host.part_mut(self.range()) }.copy_from_slice(bytes),
            Some(buffer) => buffer.upload(self.offset(), bytes)?,
        }
        Ok(())
    }

    /// Work that makes the first write to it faster, and that another thread may do meanwhile.
    pub fn populator(&self) -> impl FnOnce() + Send + use<> {
        let (slab, range) = (Arc::clone(&self.place.slab), self.range());
        move || slab.host.populate_part(range)
    }

    fn range(&self) -> Range<usize> {
        self.offset()..self.offset() + self.len()
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let mut lists = self.pool.lists();
        let list = &mut lists[self.pool.index(self.kind)];
        list.resident.push(self.place.clone());
        list.used_bytes -= self.len();
        list.resident_bytes += self.len();
    }
}
