//! Choosing scales, and rounding floats to words.

use crate::simd::{ROUNDER, Simd, Vector};

/// The largest word, less a margin for rounding.
pub(super) const WORD: f32 = 32_700.0;
/// The length of a query or a key. By Cauchy and Schwarz, a score is then under 2³¹.
const LENGTH: f32 = 46_000.0;
/// The sum of a query's weights for a page. Times [`WORD`], that too is under 2³¹.
pub(super) const WEIGHT: f32 = 65_000.0;
/// The least scale, which keeps products of scales clear of the slow subnormal numbers.
pub(super) const LEAST_SCALE: f32 = 1e-30;

/// How large the query or the key in each lane is.
pub(super) struct Extent<S: Simd> {
    largest: Vector<S>,
    squares: Vector<S>,
}

impl<S: Simd> Extent<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { largest: Vector::splat(simd, 0.0), squares: Vector::splat(simd, 0.0) }
    }

    #[inline(always)]
    pub fn add(&mut self, [first, second]: [Vector<S>; 2]) {
        self.largest = first.abs().at_least(second.abs()).at_least(self.largest);
        self.squares = self.squares + first.mul_add(first, second * second);
    }

    /// What a word stands for, in a vector of `size` numbers. It is NaN if any of them is.
    #[inline(always)]
    pub fn scale(&self, size: usize) -> Vector<S> {
        // The bound stands in for squares that have overflowed.
        let length = self.squares.sqrt().at_most(self.largest * (size as f32).sqrt());
        (length * (1.0 / LENGTH)).at_least(self.largest * (1.0 / WORD)).at_least(LEAST_SCALE)
    }
}

/// Rounds two numbers of each lane to the words of that lane.
#[inline(always)]
pub(super) fn round_pair<S: Simd>([low, high]: [Vector<S>; 2]) -> Vector<S> {
    let simd = low.simd;
    let word = simd.and((low + ROUNDER).bits(), simd.splat_int(0xFFFF));
    low.with_bits(simd.xor(word, simd.shift_left((high + ROUNDER).bits(), 16)))
}
