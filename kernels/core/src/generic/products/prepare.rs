//! Quantising the inputs (activations) of a product to 8 bits.

use crate::format::RUN_LEN;
use crate::simd::{Dot, Simd, Vector};
use crate::{Encoding, InputForm, QuantisedRun, Rows, Terms, inline};

/// The sizes of one token's share of a [`QuantisedRun`], and of its values, in 32-bit words.
const RUN_WORDS: usize = size_of::<QuantisedRun<1>>() / 4;
const VALUE_WORDS: usize = RUN_LEN / 4;

pub(super) fn quantise<D: Dot>(dot: D, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
    if prepared.is_empty() {
        return;
    }
    let tile_words = form.tile_tokens * rows.columns() / RUN_LEN * RUN_WORDS;
    for (index, tile) in bytemuck::cast_slice_mut(prepared).chunks_mut(tile_words).enumerate() {
        let rows = rows.window(index * form.tile_tokens, form.tile_tokens);
        for token in 0..rows.count() {
            let slot = Slot { token, tokens: rows.count() };
            dot.with_features(inline!(|| match form.encoding {
                Encoding::Bytes { scale_len: RUN_LEN, terms, .. } => {
                    quantise_row::<D, 1>(dot, rows.row(token), (terms, RUN_LEN), slot, tile);
                }
                Encoding::Bytes { group_len, terms, .. } => {
                    quantise_row::<D, 8>(dot, rows.row(token), (terms, group_len), slot, tile);
                }
                other => unreachable!("{other:?} has no runs"),
            }));
        }
    }
}

/// A token's place in its tile.
#[derive(Clone, Copy)]
struct Slot {
    token: usize,
    tokens: usize,
}

/// Quantises one token, with a scale for every `RUNS` runs.
#[inline(always)]
fn quantise_row<D: Dot, const RUNS: usize>(
    dot: D,
    row: &[f32],
    (terms, group_len): (Terms, usize),
    Slot { token, tokens }: Slot,
    tile: &mut [u32],
) {
    let simd = dot.simd();
    let blocks = row.as_chunks::<RUN_LEN>().0.as_chunks::<RUNS>().0;
    let mut packed = tile.chunks_exact_mut(tokens * RUN_WORDS);
    for block in blocks {
        let largest = largest_magnitude(simd, block.as_flattened());
        let (scale, factor) = (largest * (1.0 / 127.0), (127.0 / largest).min(f32::MAX));
        for (run, words) in block.iter().zip(&mut packed) {
            let values = simd.round_to_bytes(run, factor);
            let [first, second, whole] = match terms {
                Terms::None => [0; 3],
                Terms::Starts(offset) => dot.starts(&values, offset),
                Terms::Totals => {
                    let [first, second] = simd.sum_halves(&values);
                    let total = |sum: i32| (sum as f32 * scale).to_bits();
                    [total(first), total(second), total(first + second)]
                }
            };
            let values: [u32; VALUE_WORDS] = bytemuck::cast(values);
            if D::PAIRS_TOKENS && tokens % 2 == 0 {
                let pair = &mut words[token / 2 * 2 * VALUE_WORDS..][..2 * VALUE_WORDS];
                for (both, eight) in pair.chunks_exact_mut(4).zip(values.chunks_exact(2)) {
                    both[token % 2 * 2..][..2].copy_from_slice(eight);
                }
            } else {
                words[token * VALUE_WORDS..][..VALUE_WORDS].copy_from_slice(&values);
            }
            let numbers =
                [scale.to_bits(), if group_len == RUN_LEN { whole } else { first }, second];
            for (index, number) in numbers.into_iter().enumerate() {
                words[(VALUE_WORDS + index) * tokens + token] = number;
            }
        }
    }
}

/// Compared as integers, a NaN is the largest of all, and so reaches the scale and the result.
#[inline(always)]
fn largest_magnitude<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut largest = simd.splat_int(0);
    for lanes in values.chunks_exact(S::LANES) {
        largest = simd.max_ints(largest, Vector::read(simd, lanes, 0.0).abs().bits());
    }
    f32::from_bits(simd.largest_int(largest) as u32)
}
