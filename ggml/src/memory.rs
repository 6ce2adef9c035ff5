//! Zeroed, aligned memory, for weights, arenas and caches.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use memmap2::{MmapMut, MmapOptions, MmapRaw};
use siskin_kernels_vulkan::Buffer;

use crate::{Error, ErrorKind, Result};

/// The alignment of all memory: a cache line, and the widest vector.
pub(crate) const LINE: usize = 64;
pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// From this size on memory is mapped, so that pages cost nothing until they are touched.
const LEAST_MAPPED: usize = 128 << 10;

/// The address space that must stay free after a large allocation. Rust aborts if a small
/// allocation fails, so the large one, which can return an error, has to fail first.
const HEADROOM: usize = 24 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

/// A run of bytes that never moves, and whose parts several threads may write at once.
pub(crate) struct Memory {
    start: NonNull<u8>,
    len: usize,
    _heap: Vec<Line>,
    _mapping: Option<MmapRaw>,
    _buffer: Option<Arc<Buffer>>,
}

// SAFETY: it owns the plain bytes that `start` points to.
unsafe impl Send for Memory {}
// SAFETY: a shared reference can write only through unsafe code, which rules out races.
unsafe impl Sync for Memory {}

impl Default for Memory {
    fn default() -> Self {
        Self::on_heap(Vec::new(), 0)
    }
}

impl Memory {
    pub fn new(len: usize) -> Result<Self> {
        if len >= LEAST_MAPPED {
            return Self::mapped(len)
                .filter(|_| has_headroom())
                .ok_or_else(|| cannot_allocate(len));
        }
        let lines = bytemuck::try_zeroed_vec(len.div_ceil(LINE));
        Ok(Self::on_heap(lines.map_err(|()| cannot_allocate(len))?, len))
    }

    fn on_heap(mut lines: Vec<Line>, len: usize) -> Self {
        let start = NonNull::from(lines.as_mut_slice()).cast();
        Self { start, len, _heap: lines, _mapping: None, _buffer: None }
    }

    fn mapped(len: usize) -> Option<Self> {
        // Only an aligned stretch can become a huge page. The slack is never touched.
        let slack = if len >= HUGE_PAGE { HUGE_PAGE } else { 0 };
        let mut mapping = MmapMut::map_anon(len.checked_add(slack)?).ok()?;
        let skipped = mapping.as_ptr().align_offset(slack.max(LINE));
        #[cfg(target_os = "linux")]
        if slack > 0 {
            // A kernel without huge pages refuses, and the memory works all the same.
            let _ = mapping.advise_range(memmap2::Advice::HugePage, skipped, len);
        }
        let start = NonNull::from(&mut mapping[skipped..]).cast();
        Some(Self { start, len, _heap: Vec::new(), _mapping: Some(mapping.into()), _buffer: None })
    }

    /// A part of a file, which can only be read. Nothing may write to the file or shorten it.
    pub fn of_file(file: &File, offset: u64, len: usize) -> io::Result<Arc<Self>> {
        let mapping = MmapOptions::new().offset(offset).len(len).map_raw_read_only(file)?;
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        if !has_headroom() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let start = NonNull::new(mapping.as_mut_ptr()).expect("a mapping has an address");
        Ok(Arc::new(Self { start, len, _heap: Vec::new(), _mapping: Some(mapping), _buffer: None }))
    }

    /// Takes a GPU's buffer, and gives the CPU's view of it too if there can be one. That is not
    /// zeroed. Passes wait for the GPU, so the two never use it at once.
    pub fn of_buffer(buffer: Buffer) -> (Option<Self>, Arc<Buffer>) {
        let (buffer, _heap) = (Arc::new(buffer), Vec::new());
        let (len, _buffer) = (buffer.bytes(), Some(Arc::clone(&buffer)));
        (buffer.mapping().map(|start| Self { start, len, _heap, _mapping: None, _buffer }), buffer)
    }

    /// Keeps a mapping out of huge pages, each of which takes all its memory at its first write.
    pub fn avoid_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        if let Some(mapping) = &self._mapping {
            let _ = mapping.advise(memmap2::Advice::NoHugePage);
        }
    }

    /// Brings in the pages of a mapping, as huge ones if the system can.
    pub fn populate(&self) {
        #[cfg(target_os = "linux")]
        if let Some(mapping) = &self._mapping {
            let _ = mapping.advise(memmap2::Advice::PopulateRead);
        }
    }

    /// Has the system find memory for some bytes now, rather than when they are first written.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub fn populate_part(&self, range: Range<usize>) {
        #[cfg(target_os = "linux")]
        if let Some(mapping) = &self._mapping {
            let start = self.start().addr() - mapping.as_ptr().addr() + range.start;
            let _ = mapping.advise_range(memmap2::Advice::PopulateWrite, start, range.len());
        }
    }

    /// Lets the system take back the memory of some bytes, which may then hold anything.
    ///
    /// # Safety
    /// Nothing may be using those bytes, and they must not be a file's.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub unsafe fn discard(&self, range: Range<usize>) {
        #[cfg(unix)]
        if let Some(mapping) = &self._mapping {
            // The advice covers whole pages of the system, so it must not start or end within one.
            let page = rustix::param::page_size();
            let skipped = self.start().addr() - mapping.as_ptr().addr();
            let start = (skipped + range.start).next_multiple_of(page);
            let len = ((skipped + range.end) / page * page).saturating_sub(start);
            if len > 0 {
                let advice = memmap2::UncheckedAdvice::DontNeed;
                // SAFETY: the pages lie within the range, which the caller has given up.
                let _ = unsafe { mapping.unchecked_advise_range(advice, start, len) };
            }
        }
    }

    /// Makes room for `len` bytes. Growing loses the contents.
    #[inline]
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.len {
            *self = Self::default();
            *self = Self::new(len)?;
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Some of the bytes.
    #[inline]
    pub fn part(&self, range: Range<usize>) -> &[u8] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and callers of `part_mut` keep clear of readers.
        unsafe { std::slice::from_raw_parts(self.start().add(range.start), range.len()) }
    }

    /// Some of the bytes, to write.
    ///
    /// # Safety
    /// Nothing else may use those bytes while the result lives, and they must not be a file's.
    #[inline]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn part_mut(&self, range: Range<usize>) -> &mut [u8] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and the caller has it to itself.
        unsafe { std::slice::from_raw_parts_mut(self.start().add(range.start), range.len()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: `&mut self` keeps everything else away.
        unsafe { self.part_mut(0..self.len) }
    }

    /// Like [`part`](Self::part), counting in floats.
    #[inline]
    pub fn floats(&self, range: Range<usize>) -> &[f32] {
        bytemuck::cast_slice(self.part(range.start * 4..range.end * 4))
    }

    /// Like [`part_mut`](Self::part_mut), counting in floats.
    ///
    /// # Safety
    /// Nothing else may use those floats while the result lives.
    #[inline]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn floats_mut(&self, range: Range<usize>) -> &mut [f32] {
        // SAFETY: the caller's promise is the same.
        bytemuck::cast_slice_mut(unsafe { self.part_mut(range.start * 4..range.end * 4) })
    }
}

/// The product of some sizes, if that many bytes could exist.
#[inline]
pub(crate) fn product(sizes: impl IntoIterator<Item = usize>) -> Result<usize> {
    fits(sizes.into_iter().try_fold(1, usize::checked_mul))
}

/// The result of checked arithmetic on a size, or an error if no allocation could be that large.
#[inline]
pub(crate) fn fits(size: Option<usize>) -> Result<usize> {
    size.filter(|&size| isize::try_from(size).is_ok())
        .ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "the size overflows"))
}

/// Like `vec![0; len]`, but a size that cannot be had is an error.
pub(crate) fn zeros<T: Zeroable>(len: impl TryInto<usize>) -> Result<Vec<T>> {
    let len = fits(len.try_into().ok())?;
    let bytes = len.saturating_mul(size_of::<T>());
    let values = bytemuck::try_zeroed_vec(len).ok();
    values.filter(|_| bytes < LEAST_MAPPED || has_headroom()).ok_or_else(|| cannot_allocate(bytes))
}

fn has_headroom() -> bool {
    MmapMut::map_anon(HEADROOM).is_ok()
}

fn cannot_allocate(bytes: usize) -> Error {
    Error::new(ErrorKind::OutOfMemory, format!("not enough memory: cannot allocate {bytes} bytes"))
}
