//! Rotating the inputs (activations), and rounding them to bytes.

use super::{ByteGemm, Rotate, butterflies};
use crate::format::RUN_LEN;
use crate::generic::products::strip;
use crate::simd::{MAX_LANES, Simd, Vector};
use crate::{Encoding, InputForm, Rows, SPAN_BLOCK, SPAN_COLUMNS, inline, unroll};

type Block = [f32; SPAN_BLOCK];

/// Writes rows as [`Encoding::Rotated`].
pub fn prepare<G: ByteGemm>(gemm: G, rows: Rows<'_>, prepared: &mut [u8]) {
    let form = InputForm { encoding: Encoding::Rotated, tile_tokens: G::TILE_TOKENS };
    let mut rotated = [[0.0; SPAN_BLOCK]; SPAN_COLUMNS / SPAN_BLOCK];
    strip::prepare(form, rows, prepared, |token, inputs, tile| {
        let blocks = inputs.as_chunks().0;
        let rotated = &mut rotated[..blocks.len()];
        gemm.simd().enter(inline!(|| {
            let largest = rotate(gemm.simd(), blocks, rotated);
            let sum = round(gemm, rotated, (127.0 / largest).min(f32::MAX), token, tile);
            (largest * (1.0 / 127.0), -128 * sum)
        }))
    });
}

/// Transforms each block, and gives the largest magnitude. Compared as integers, a NaN is the
/// largest of all, and so reaches the scale and the result.
#[inline(always)]
fn rotate<S: Rotate>(simd: S, blocks: &[Block], rotated: &mut [Block]) -> f32 {
    let mut largest = simd.splat_int(0);
    for (block, rotated) in blocks.iter().zip(rotated) {
        let mut vectors = [Vector::splat(simd, 0.0); SPAN_BLOCK / 4];
        let vectors = &mut vectors[..SPAN_BLOCK / S::LANES];
        for (index, x) in vectors.iter_mut().enumerate() {
            *x = Vector::read(simd, &block[index * S::LANES..], 0.0);
            *x = x.mul_add(signs::<S, 1>(simd), x.swap_pairs());
            if S::LANES > 4 {
                *x = x.mul_add(signs::<S, 4>(simd), x.with(simd.swap_lanes(x.raw, 4)));
            }
            if S::LANES > 8 {
                *x = x.mul_add(signs::<S, 8>(simd), x.with(simd.swap_lanes(x.raw, 8)));
            }
        }
        unroll!(for distance in [4, 8, 16, 32] {
            if distance >= S::LANES {
                let mix = inline!(|a: Vector<S>, b: Vector<S>| [a + b, a - b]);
                butterflies(vectors, distance / S::LANES, mix);
            }
        });
        for (index, x) in vectors.iter().enumerate() {
            largest = simd.max_ints(largest, x.abs().bits());
            x.write(&mut rotated[index * S::LANES..]);
        }
    }
    f32::from_bits(simd.largest_int(largest) as u32)
}

/// Of each two lanes a `DISTANCE` apart, 1 for the first and -1 for the second.
#[inline(always)]
fn signs<S: Simd, const DISTANCE: usize>(simd: S) -> Vector<S> {
    let signs = const {
        let (mut signs, mut lane) = ([1.0; MAX_LANES], 0);
        while lane < MAX_LANES {
            if lane & DISTANCE != 0 {
                signs[lane] = -1.0;
            }
            lane += 1;
        }
        signs
    };
    Vector::read(simd, &signs, 0.0)
}

/// Writes one token's bytes among its tile's. It gives their sum, if the tier has a use for that.
#[inline(always)]
fn round<G: ByteGemm>(
    gemm: G,
    blocks: &[Block],
    factor: f32,
    token: usize,
    tile: &mut [u8],
) -> i32 {
    let (simd, mut sum) = (gemm.simd(), 0);
    assert!(token < G::TILE_TOKENS);
    for (block, tile) in blocks.iter().zip(tile.chunks_exact_mut(G::TILE_TOKENS * SPAN_BLOCK)) {
        let runs = block.as_chunks::<RUN_LEN>().0;
        let runs = [simd.round_to_bytes(&runs[0], factor), simd.round_to_bytes(&runs[1], factor)];
        if G::UNSIGNED_WEIGHTS {
            let ([a, b], [c, d]) = (simd.sum_halves(&runs[0]), simd.sum_halves(&runs[1]));
            sum += a + b + c + d;
        }
        let mut bytes: [u8; SPAN_BLOCK] = bytemuck::cast(runs);
        if G::UNSIGNED_INPUTS {
            bytes.iter_mut().for_each(|byte| *byte ^= 0x80);
        }
        for turn in 0..SPAN_BLOCK / G::INTERLEAVE {
            tile[(turn * G::TILE_TOKENS + token) * G::INTERLEAVE..][..G::INTERLEAVE]
                .copy_from_slice(&bytes[turn * G::INTERLEAVE..][..G::INTERLEAVE]);
        }
    }
    sum
}
