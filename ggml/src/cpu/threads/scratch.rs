//! The memory that one thread works in.

use siskin_kernels::SCRATCH_BYTES;

use crate::Result;
use crate::memory::{LINE, Memory, fits};

const LINE_FLOATS: usize = LINE / 4;

/// Scratch memory for the kernels, followed by tiles of floats.
#[derive(Default)]
pub(super) struct Scratch(Memory);

impl Scratch {
    /// The size that holds tiles of these lengths.
    #[inline]
    pub fn bytes_for(tiles: &[usize]) -> Result<usize> {
        let add = |total: usize, len: &usize| {
            total.checked_add(len.div_ceil(LINE_FLOATS).checked_mul(LINE)?)
        };
        fits(tiles.iter().try_fold(SCRATCH_BYTES, add))
    }

    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.0.reserve(bytes)
    }

    #[inline]
    pub fn split<const N: usize>(&mut self, tiles: [usize; N]) -> ([&mut [f32]; N], &mut [u8]) {
        let (for_kernels, rest) = self.0.bytes_mut().split_at_mut(SCRATCH_BYTES);
        let mut rest: &mut [f32] = bytemuck::cast_slice_mut(rest);
        let tiles = tiles.map(|len| {
            let lines = rest.split_off_mut(..len.next_multiple_of(LINE_FLOATS));
            &mut lines.expect("the scratch was reserved")[..len]
        });
        (tiles, for_kernels)
    }
}
