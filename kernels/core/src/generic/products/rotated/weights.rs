//! Converting packed weights to a rotated strip of bytes.
//!
//! It works on 16-bit words, of which a vector holds twice as many as of floats. A lane is a row
//! throughout, so the transform adds whole vectors, and needs no shuffle.

use std::ops::Range;

use super::strip::Strip;
use super::{ByteGemm, Rotate, TRANSFORM_LEN, butterflies};
use crate::format::{Block, RUN_LEN, Visitor};
use crate::generic::products::block_rows::BlockRows;
use crate::packed::{Codes, Packing, STEPS};
use crate::simd::{ROUNDER, Simd, Vector};
use crate::{PANEL_ROWS, Panels, inline, unroll};

/// The word for a row's largest weight. The sum of [`TRANSFORM_LEN`] of them still fits.
const LARGEST_WORD: f32 = 1020.0;
/// A row's largest weight counts as at least this many of any scale, which then fits a word.
const LEAST_CODE: f32 = 4.0;
/// The number of vectors of words in a run: for each step, its even columns and its odd ones.
const RUN_VECTORS: usize = 2 * STEPS;

/// Fills a strip from some columns of one or two panels.
pub(super) fn convert<G: ByteGemm>(
    gemm: G,
    panels: Panels<'_>,
    columns: Range<usize>,
    strip: &mut Strip,
    scratch: &mut [u8],
) {
    let (simd, runs) = (gemm.simd(), columns.start / RUN_LEN..columns.end / RUN_LEN);
    let words: &mut [f32] = bytemuck::cast_slice_mut(scratch);
    let words = &mut words[..runs.len() * RUN_VECTORS * G::Simd::LANES];
    for (index, bytes) in panels.bytes.chunks_exact(panels.panel_bytes()).enumerate() {
        let panel = Panels { bytes, ..panels };
        for row in (0..PANEL_ROWS).step_by(G::Simd::LANES) {
            let unit = panel.format.visit(Decoder { simd, panel, runs: runs.clone(), row, words });
            simd.enter(inline!(|| round(gemm, words, unit, index * PANEL_ROWS + row, strip)));
        }
    }
}

/// Decodes some runs of a vector of rows to words, and does the stages of the transform that lie
/// within a run. It gives the weight that a word of 1 stands for.
struct Decoder<'a, S> {
    simd: S,
    panel: Panels<'a>,
    runs: Range<usize>,
    row: usize,
    words: &'a mut [f32],
}

impl<S: Rotate> Visitor for Decoder<'_, S> {
    type Output = Vector<S>;

    fn visit<P: Packing>(mut self, _: impl Fn(&[u8], &mut Block)) -> Vector<S> {
        let blocks = self.runs.end.div_ceil(P::LAYOUT.runs);
        assert!(blocks * P::LAYOUT.bytes() <= self.panel.bytes.len());
        self.simd.enter(inline!(|| {
            let largest = self.largest_weight::<P>();
            self.decode::<P>((LARGEST_WORD * 128.0 / largest).at_most(f32::MAX));
            largest * (1.0 / LARGEST_WORD)
        }))
    }
}

impl<'a, S: Rotate> Decoder<'a, S> {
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
                    allow(scale * LEAST_CODE);
                } else {
                    allow(scale * code.max(LEAST_CODE));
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
            unroll!(for distance in [1, 2, 4, 8] {
                butterflies(&mut words, distance, inline!(|a, b| mix(simd, a, b)));
            });
            let out = &mut self.words[index * RUN_VECTORS * S::LANES..][..RUN_VECTORS * S::LANES];
            for (vector, words) in words.into_iter().enumerate() {
                factor.with_bits(words).write(&mut out[vector * S::LANES..]);
            }
        }
    }
}

/// Does the transform's last stage, which is between two runs, and rounds the words to bytes.
#[inline(always)]
fn round<G: ByteGemm>(
    gemm: G,
    words: &[f32],
    unit: Vector<G::Simd>,
    row: usize,
    strip: &mut Strip,
) {
    let (simd, lanes) = (gemm.simd(), G::Simd::LANES);
    let blocks = words.chunks_exact(2 * RUN_VECTORS * lanes);
    let read = inline!(|block: &[f32], vector: usize| {
        let of_run =
            inline!(|run| Vector::read(simd, &block[(run * RUN_VECTORS + vector) * lanes..], 0.0));
        (of_run(0).bits(), of_run(1).bits())
    });

    // From 128 on, the fraction below is under 1.
    let mut largest = simd.splat_int(128);
    for block in blocks.clone() {
        for vector in 0..RUN_VECTORS {
            // This is the larger of |a + b| and |a - b|.
            let (a, b) = read(block, vector);
            largest = simd.max_words(largest, simd.add_words(simd.abs_words(a), simd.abs_words(b)));
        }
    }
    let (low, high) = (simd.and(largest, simd.splat_int(0xFFFF)), simd.shift_right(largest, 16));
    let fraction = (127.0 * 32768.0 / unit.with(simd.convert(simd.max_ints(low, high)))).floor();
    // Both operands have grown by the square root of the transform's length.
    (unit * (32768.0 / TRANSFORM_LEN as f32) / fraction).write(&mut strip.scales[row..]);

    let (fraction, signs) = (both_words(fraction), i32::from_ne_bytes([0x80; 4]));
    let to_bytes = inline!(|even, odd| {
        let bytes =
            simd.join_bytes([simd.scale_words(even, fraction), simd.scale_words(odd, fraction)]);
        if G::UNSIGNED_WEIGHTS { simd.xor(bytes, simd.splat_int(signs)) } else { bytes }
    });
    for (block, steps) in blocks.zip(strip.steps.as_chunks_mut::<{ 2 * STEPS }>().0) {
        let of_both_runs = inline!(|step: usize| {
            let ((a, b), (c, d)) = (read(block, 2 * step), read(block, 2 * step + 1));
            let (even, odd) = (mix(simd, a, b), mix(simd, c, d));
            [to_bytes(even[0], odd[0]), to_bytes(even[1], odd[1])]
        });
        unroll!(for step in [0, 2, 4, 6] {
            let (first, second) = (of_both_runs(step), of_both_runs(step + 1));
            unroll!(for run in [0, 1] {
                let arranged = gemm.arrange([first[run], second[run]]);
                unroll!(for next in [0, 1] {
                    let rows = &mut steps[run * STEPS + step + next][row..][..lanes];
                    unit.with_bits(arranged[next]).write(bytemuck::cast_slice_mut(rows));
                });
            });
        });
    }
}

#[inline(always)]
fn mix<S: Rotate>(simd: S, a: S::Ints, b: S::Ints) -> [S::Ints; 2] {
    [simd.add_words(a, b), simd.sub_words(a, b)]
}

/// Rounds each lane, and puts it in both of the lane's words.
#[inline(always)]
fn both_words<S: Simd>(x: Vector<S>) -> S::Ints {
    let high = x.simd.shift_left((x + ROUNDER).bits(), 16);
    x.simd.xor(high, x.simd.shift_right(high, 16))
}
