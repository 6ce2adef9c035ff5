//! Converting packed weights to a rotated strip of bytes.
//!
//! It works on 16-bit words, of which a vector holds twice as many as of floats. A lane is a row
//! throughout, so the transform adds whole vectors, and needs no shuffle.

use std::ops::Range;

use super::{ByteGemm, TRANSFORM_LEN, butterflies};
use crate::format::RUN_LEN;
use crate::generic::products::decoder::{Decoder, Output, RUN_VECTORS, both_words};
use crate::generic::products::strip::Strip;
use crate::packed::STEPS;
use crate::simd::{Simd, Vector, Words};
use crate::{PANEL_ROWS, Panels, inline, unroll};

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
            let out = Transformed(words);
            let unit = Decoder { simd, panel, runs: runs.clone(), row, out }.run();
            simd.enter(inline!(|| round(gemm, words, unit, index * PANEL_ROWS + row, strip)));
        }
    }
}

/// Takes each run through the stages of the transform that lie within it, and stores it.
struct Transformed<'a>(&'a mut [f32]);

impl<S: Words> Output<S> for Transformed<'_> {
    /// The sum of [`TRANSFORM_LEN`] of these still fits a word.
    const LARGEST_WORD: f32 = 1020.0;

    #[inline(always)]
    fn write(&mut self, simd: S, run: usize, mut words: [S::Ints; RUN_VECTORS]) {
        unroll!(for distance in [1, 2, 4, 8] {
            butterflies(&mut words, distance, inline!(|a, b| mix(simd, a, b)));
        });
        let out = &mut self.0[run * RUN_VECTORS * S::LANES..][..RUN_VECTORS * S::LANES];
        for (vector, words) in words.into_iter().enumerate() {
            Vector { simd, raw: simd.with_bits(words) }.write(&mut out[vector * S::LANES..]);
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
fn mix<S: Words>(simd: S, a: S::Ints, b: S::Ints) -> [S::Ints; 2] {
    [simd.add_words(a, b), simd.sub_words(a, b)]
}
