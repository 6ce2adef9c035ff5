//! Rotating the inputs (activations), and rounding them to bytes.

use super::{ByteGemm, Rotate, butterflies};
use crate::format::RUN_LEN;
use crate::simd::{MAX_LANES, Simd, Vector};
use crate::{Encoding, InputForm, ROTATED_BLOCK, Rows, SPAN_COLUMNS, inline, unroll};

type Block = [f32; ROTATED_BLOCK];

/// Writes rows as [`Encoding::Rotated`].
pub fn prepare<G: ByteGemm>(gemm: G, rows: Rows<'_>, prepared: &mut [u8]) {
    let (tokens, columns) = (G::TILE_TOKENS, rows.columns());
    let form = InputForm { encoding: Encoding::Rotated, tile_tokens: tokens };
    assert_eq!(form.bytes(rows.count(), columns), Some(prepared.len()));
    assert!(columns.is_multiple_of(ROTATED_BLOCK));
    if prepared.is_empty() {
        return;
    }
    let tile_bytes = prepared.len() / rows.count().div_ceil(tokens);
    let mut rotated = [[0.0; ROTATED_BLOCK]; SPAN_COLUMNS / ROTATED_BLOCK];
    for (index, tile) in prepared.chunks_exact_mut(tile_bytes).enumerate() {
        let rows = rows.window(index * tokens, tokens);
        if rows.count() < tokens {
            tile.fill(0);
        }
        for token in 0..rows.count() {
            for span in Encoding::spans(columns) {
                let (values, numbers) =
                    tile[tokens * span.offset..].split_at_mut(tokens * span.columns.len());
                let blocks = rows.row(token)[span.columns].as_chunks().0;
                let rotated = &mut rotated[..blocks.len()];
                let (scale, sum) = gemm.simd().enter(inline!(|| {
                    let largest = rotate(gemm.simd(), blocks, rotated);
                    let factor = (127.0 / largest).min(f32::MAX);
                    (largest * (1.0 / 127.0), round(gemm, rotated, factor, token, values))
                }));
                let numbers = numbers.as_chunks_mut().0;
                numbers[token] = scale.to_ne_bytes();
                numbers[tokens + token] = (-128 * sum).to_ne_bytes();
            }
        }
    }
}

/// Transforms each block, and gives the largest magnitude. Compared as integers, a NaN is the
/// largest of all, and so reaches the scale and the result.
#[inline(always)]
fn rotate<S: Rotate>(simd: S, blocks: &[Block], rotated: &mut [Block]) -> f32 {
    let mut largest = simd.splat_int(0);
    for (block, rotated) in blocks.iter().zip(rotated) {
        let mut vectors = [Vector::splat(simd, 0.0); ROTATED_BLOCK / 4];
        let vectors = &mut vectors[..ROTATED_BLOCK / S::LANES];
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
    for (block, tile) in blocks.iter().zip(tile.chunks_exact_mut(G::TILE_TOKENS * ROTATED_BLOCK)) {
        let runs = block.as_chunks::<RUN_LEN>().0;
        let runs = [simd.round_to_bytes(&runs[0], factor), simd.round_to_bytes(&runs[1], factor)];
        if G::UNSIGNED_WEIGHTS {
            let ([a, b], [c, d]) = (simd.sum_halves(&runs[0]), simd.sum_halves(&runs[1]));
            sum += a + b + c + d;
        }
        let bytes = bytemuck::bytes_of(&runs);
        for turn in 0..ROTATED_BLOCK / G::INTERLEAVE {
            tile[(turn * G::TILE_TOKENS + token) * G::INTERLEAVE..][..G::INTERLEAVE]
                .copy_from_slice(&bytes[turn * G::INTERLEAVE..][..G::INTERLEAVE]);
        }
    }
    sum
}
