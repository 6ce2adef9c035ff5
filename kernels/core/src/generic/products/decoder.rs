//! Decoding packed weights to 16-bit words, with one scale for each row in place of the file's.

use std::ops::Range;

use super::block_rows::BlockRows;
use crate::format::{Block, RUN_LEN, Visitor};
use crate::packed::{Codes, Packing, STEPS};
use crate::simd::{ROUNDER, Simd, Vector, Words};
use crate::{Panels, inline, unroll};

/// The number of vectors of words in a run: for each step, its even columns and its odd ones.
pub(super) const RUN_VECTORS: usize = 2 * STEPS;

/// Where decoded runs go.
pub(super) trait Output<S: Words> {
    /// The word for a row's largest weight. Rounding may add 2.
    const LARGEST_WORD: f32;

    /// Takes a run, counted from the first that is decoded.
    fn write(&mut self, simd: S, run: usize, words: [S::Ints; RUN_VECTORS]);
}

/// Decodes some runs of a vector of one panel's rows.
pub(super) struct Decoder<'a, S, O> {
    pub simd: S,
    pub panel: Panels<'a>,
    pub runs: Range<usize>,
    pub row: usize,
    pub out: O,
}

impl<S: Words, O: Output<S>> Visitor for Decoder<'_, S, O> {
    type Output = Vector<S>;

    fn visit<P: Packing>(mut self, _: impl Fn(&[u8], &mut Block)) -> Vector<S> {
        let blocks = self.runs.end.div_ceil(P::LAYOUT.runs);
        assert!(blocks * P::LAYOUT.bytes() <= self.panel.bytes.len());
        self.simd.enter(inline!(|| {
            let largest = self.largest_weight::<P>();
            self.decode::<P>((O::LARGEST_WORD * 128.0 / largest).at_most(f32::MAX));
            largest * (1.0 / O::LARGEST_WORD)
        }))
    }
}

impl<'a, S: Words, O: Output<S>> Decoder<'a, S, O> {
    /// Gives the weight that a word of 1 stands for.
    #[inline]
    pub fn run(self) -> Vector<S> {
        self.panel.format.visit(self)
    }

    /// The block that holds a run.
    #[inline(always)]
    fn block<P: Packing>(&self, run: usize) -> BlockRows<'a, S> {
        let block =
            self.panel.bytes.as_ptr().wrapping_add(run / P::LAYOUT.runs * P::LAYOUT.bytes());
        BlockRows { simd: self.simd, block, table: self.panel.format.table(), row: self.row }
    }

    /// The most that each row's scales allow. Compared as integers, a NaN is the largest of all.
    #[inline(always)]
    fn largest_weight<P: Packing>(&self) -> Vector<S> {
        let (simd, layout) = (self.simd, P::LAYOUT);
        let code = match layout.codes {
            Codes::Table => self.panel.format.table().magnitude(),
            _ => layout.magnitude(),
        } as f32;
        // Counting every scale for at least this code makes the scale itself fit a word.
        let least_code = O::LARGEST_WORD / 255.0;
        let mut largest = Vector::splat(simd, 0.0);
        let mut allow = inline!(|weight: Vector<S>| {
            largest = largest.with_bits(simd.max_ints(largest.bits(), weight.abs().bits()));
        });
        for run in self.runs.clone() {
            for half in 0..RUN_LEN / layout.group_len() {
                // SAFETY: `visit` has checked that the run's block is in the panel.
                let (scale, min) =
                    unsafe { self.block::<P>(run).scale_and_min::<P>(run % layout.runs, half) };
                if layout.has_mins() {
                    allow(min);
                    allow(scale.mul_add(code, min));
                    allow(scale * least_code);
                } else {
                    allow(scale * code.max(least_code));
                }
            }
        }
        largest
    }

    /// Writes `weight * factor / 128`.
    #[inline(always)]
    fn decode<P: Packing>(&mut self, factor: Vector<S>) {
        let (simd, layout) = (self.simd, P::LAYOUT);
        for (index, run) in self.runs.clone().enumerate() {
            let (block, run) = (self.block::<P>(run), run % layout.runs);
            let group = inline!(|half: usize| {
                // SAFETY: `visit` has checked that the block is in the panel.
                let (scale, min) = unsafe { block.scale_and_min::<P>(run, half) };
                (both_words(scale * factor), both_words(min * factor * (1.0 / 128.0)))
            });
            let groups = [group(0), group(RUN_LEN / layout.group_len() - 1)];

            let mut words = [simd.splat_int(0); RUN_VECTORS];
            unroll!(for step in [0, 1, 2, 3, 4, 5, 6, 7] {
                // SAFETY: as above.
                let mut codes = unsafe { block.codes::<P>(run, step) };
                if let Codes::Offset(offset) = layout.codes {
                    codes = simd.subtract_bytes(codes, offset);
                }
                let ((scale, min), codes) = (groups[step / 4], simd.split_bytes(codes));
                unroll!(for odd in [0, 1] {
                    let word = simd.scale_words(codes[odd], scale);
                    words[2 * step + odd] =
                        if layout.has_mins() { simd.add_words(word, min) } else { word };
                });
            });
            self.out.write(simd, index, words);
        }
    }
}

/// Rounds each lane, and puts it in both of the lane's words.
#[inline(always)]
pub(super) fn both_words<S: Simd>(x: Vector<S>) -> S::Ints {
    let high = x.simd.shift_left((x + ROUNDER).bits(), 16);
    x.simd.xor(high, x.simd.shift_right(high, 16))
}
