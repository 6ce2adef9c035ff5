//! Buffers that end where a page that cannot be touched begins.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;
use memmap2::MmapMut;

/// A multiple of every page size.
const GUARD_BYTES: usize = 64 << 10;

/// A buffer between two guard pages, which kill a kernel that strays. Its end touches the second,
/// so it is no better aligned than its length makes it.
pub struct Guarded<T> {
    map: MmapMut,
    bytes: Range<usize>,
    values: PhantomData<T>,
}

impl<T: Pod> Guarded<T> {
    /// A copy of some values.
    pub fn new(values: &[T]) -> Self {
        let end = GUARD_BYTES + size_of_val(values).next_multiple_of(GUARD_BYTES);
        #[allow(unused_mut)]
        let mut map = MmapMut::map_anon(end + GUARD_BYTES).unwrap();
        #[cfg(unix)]
        for guard in [0, end] {
            // SAFETY: the pages belong to this mapping, and `bytes` never reaches them.
            let status = unsafe {
                libc::mprotect(map.as_mut_ptr().add(guard).cast(), GUARD_BYTES, libc::PROT_NONE)
            };
            assert_eq!(status, 0);
        }
        let mut guarded = Self { map, bytes: end - size_of_val(values)..end, values: PhantomData };
        guarded.copy_from_slice(values);
        guarded
    }

    /// `len` copies of a value.
    pub fn filled(value: T, len: usize) -> Self {
        Self::new(&vec![value; len])
    }
}

impl<T: Pod> Deref for Guarded<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.bytes.clone()])
    }
}

impl<T: Pod> DerefMut for Guarded<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[self.bytes.clone()])
    }
}
