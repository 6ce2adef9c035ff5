//! A tile of queries: its two products with a page, and the softmax between them.

use std::f32::consts::LN_2;
use std::ops::Range;

use super::page::WordPage;
use super::rounding::{Extent, LEAST_SCALE, WEIGHT, WORD, round_pair};
use crate::generic::attention::page::slots_of;
use crate::generic::products::floats::transpose;
use crate::simd::{MAX_LANES, Simd, Vector, WordProducts};
use crate::{PAGE_TOKENS, PANEL_ROWS, Rows, inline};

/// The vectors of queries in a tile.
pub(super) const VECTORS: usize = 2;

/// Up to [`VECTORS`] vectors of queries, and their softmax so far. Each matrix has a row of them.
pub(super) struct QueryTile<'a, S: Simd> {
    simd: S,
    pub visible: &'a [Range<usize>],
    /// A row for each two channels.
    words: &'a mut [f32],
    /// The weighted values, with a row for each channel.
    sums: &'a mut [f32],
    softmax: [Softmax<S>; VECTORS],
}

#[derive(Clone, Copy)]
struct Softmax<S: Simd> {
    /// What turns a sum of words into a score in base 2, but for its key's scale.
    query_scale: Vector<S>,
    /// The largest score.
    top: Vector<S>,
    /// `Σ 2^(score - top)`.
    total: Vector<S>,
    /// What the latest page multiplies the earlier sums by, and its own.
    shrink: Vector<S>,
    weight_scale: Vector<S>,
}

impl<'a, S: WordProducts> QueryTile<'a, S> {
    const WIDTH: usize = VECTORS * S::LANES;

    pub fn new(
        simd: S,
        visible: &'a [Range<usize>],
        words: &'a mut [f32],
        sums: &'a mut [f32],
    ) -> Self {
        simd.enter(inline!(|| {
            let (zero, top) = (Vector::splat(simd, 0.0), Vector::splat(simd, f32::MIN));
            let softmax =
                Softmax { query_scale: zero, top, total: zero, shrink: zero, weight_scale: zero };
            Self { simd, visible, words, sums, softmax: [softmax; VECTORS] }
        }))
    }

    /// Takes its queries, by way of `spare`.
    pub fn round(&mut self, rows: &[&[f32]], scale: f32, spare: &mut [f32]) {
        let (simd, size) = (self.simd, self.sums.len() / Self::WIDTH);
        let spare = &mut spare[..self.sums.len()];
        spare[rows.len() * size..].fill(0.0);
        for (row, copy) in rows.iter().zip(spare.chunks_exact_mut(size)) {
            copy.copy_from_slice(row);
        }
        transpose(simd, Rows::new(spare, Self::WIDTH, size, size), self.sums, Self::WIDTH);
        simd.enter(inline!(|| {
            for (vector, softmax) in self.softmax.iter_mut().enumerate() {
                let (pairs, mut extent) =
                    (self.sums.chunks_exact(2 * Self::WIDTH), Extent::new(simd));
                for pair in pairs.clone() {
                    extent.add(Self::read_pair(simd, pair, vector));
                }
                let factor = 1.0 / extent.scale(size);
                softmax.query_scale = extent.scale(size) * scale;
                for (pair, words) in pairs.zip(self.words.chunks_exact_mut(Self::WIDTH)) {
                    let [first, second] = Self::read_pair(simd, pair, vector);
                    round_pair([first * factor, second * factor])
                        .write(&mut words[vector * S::LANES..]);
                }
            }
        }));
        self.sums.fill(0.0);
    }

    /// Writes a row of scores for each of these slots.
    #[inline(always)]
    pub fn score<const R: usize>(
        &self,
        page: &WordPage<'_>,
        slots: Range<usize>,
        scores: &mut [f32],
    ) {
        let (simd, pairs) = (self.simd, page.size / 2);
        for first in slots.step_by(R) {
            let panel = &page.keys()[first / PANEL_ROWS * pairs..][..pairs];
            let sums = multiply::<S, R>(simd, panel, first % PANEL_ROWS, self.words);
            let (scales, scores) = (
                &page.key_scales[first..][..R],
                &mut scores[first * Self::WIDTH..][..R * Self::WIDTH],
            );
            for row in 0..R {
                for (vector, softmax) in self.softmax.iter().enumerate() {
                    let sum = Vector { simd, raw: simd.convert(sums[row][vector]) };
                    (sum * scales[row] * softmax.query_scale)
                        .write(&mut scores[row * Self::WIDTH + vector * S::LANES..]);
                }
            }
        }
    }

    /// Makes a score -∞ where its query does not see its key, in the page that begins at `start`.
    #[inline(always)]
    pub fn mask(&self, start: usize, slots: Range<usize>, scores: &mut [f32]) {
        for (query, visible) in self.visible.iter().enumerate() {
            let seen = slots_of(visible, start);
            if seen != slots {
                for slot in (slots.start..seen.start).chain(seen.end..slots.end) {
                    scores[slot * Self::WIDTH + query] = f32::NEG_INFINITY;
                }
            }
        }
    }

    /// Adds these slots to the softmax, and writes their weights as words, times their values' scales.
    #[inline(always)]
    pub fn weigh(
        &mut self,
        page: &WordPage<'_>,
        slots: Range<usize>,
        scores: &mut [f32],
        weights: &mut [f32],
    ) {
        let (simd, zero) = (self.simd, Vector::splat(self.simd, 0.0));
        let scores = &mut scores[slots.start * Self::WIDTH..slots.end * Self::WIDTH];
        let scales = page.value_scales[slots].as_chunks::<2>().0;
        for vector in 0..VECTORS {
            let softmax = &mut self.softmax[vector];
            let mut top = softmax.top;
            for pair in scores.chunks_exact(2 * Self::WIDTH) {
                let [first, second] = Self::read_pair(simd, pair, vector);
                top = first.at_least(second).at_least(top);
            }

            let (mut total, mut largest, mut sum) = (zero, zero, zero);
            for (pair, scales) in scores.chunks_exact_mut(2 * Self::WIDTH).zip(scales) {
                let [first, second] = Self::read_pair(simd, pair, vector);
                let (first, second) =
                    ((first - top).exp2_negative(), (second - top).exp2_negative());
                total = total + (first + second);
                let (first, second) = (first * scales[0], second * scales[1]);
                (largest, sum) = (first.at_least(second).at_least(largest), sum + (first + second));
                first.write(&mut pair[vector * S::LANES..]);
                second.write(&mut pair[Self::WIDTH + vector * S::LANES..]);
            }

            let scale =
                (sum * (1.0 / WEIGHT)).at_least(largest * (1.0 / WORD)).at_least(LEAST_SCALE);
            let factor = 1.0 / scale;
            let rows = weights.chunks_exact_mut(Self::WIDTH);
            for (pair, words) in scores.chunks_exact(2 * Self::WIDTH).zip(rows) {
                let [first, second] = Self::read_pair(simd, pair, vector);
                round_pair([first * factor, second * factor])
                    .write(&mut words[vector * S::LANES..]);
            }
            let shrink = (softmax.top - top).exp2_negative();
            let (total, weight_scale) =
                (softmax.total.mul_add(shrink, total), scale * (1.0 / WORD));
            *softmax = Softmax { top, total, shrink, weight_scale, ..*softmax };
        }
    }

    /// Adds the values in these slots to its sums, by the weights that have just been written.
    #[inline(always)]
    pub fn add_values<const R: usize>(
        &mut self,
        page: &WordPage<'_>,
        slots: Range<usize>,
        weights: &[f32],
    ) {
        let (simd, softmax) = (self.simd, self.softmax);
        for (index, rows) in self.sums.chunks_exact_mut(R * Self::WIDTH).enumerate() {
            let panel = &page.values()[index * R / PANEL_ROWS * (PAGE_TOKENS / 2)..];
            let columns = &panel[slots.start / 2..slots.end / 2];
            let sums = multiply::<S, R>(simd, columns, index * R % PANEL_ROWS, weights);
            for row in 0..R {
                for (vector, Softmax { shrink, weight_scale, .. }) in
                    softmax.into_iter().enumerate()
                {
                    let lanes = &mut rows[row * Self::WIDTH + vector * S::LANES..];
                    let sum = Vector { simd, raw: simd.convert(sums[row][vector]) };
                    sum.mul_add(weight_scale, Vector::read(simd, lanes, 0.0) * shrink).write(lanes);
                }
            }
        }
    }

    pub fn finish(&mut self, values: &mut [f32], log_weights: &mut [f32]) {
        let (simd, size) = (self.simd, self.sums.len() / Self::WIDTH);
        let mut lanes = [[[0.0; MAX_LANES]; 2]; VECTORS];
        simd.enter(inline!(|| {
            for (vector, Softmax { top, total, .. }) in self.softmax.into_iter().enumerate() {
                lanes[vector] = [top.to_array(), total.to_array()];
                // A query that has seen nothing has sums of 0, and any other a total of 1 or more.
                let factor = 1.0 / total.at_least(1.0);
                for row in self.sums.chunks_exact_mut(Self::WIDTH) {
                    let lanes = &mut row[vector * S::LANES..];
                    (Vector::read(simd, lanes, 0.0) * factor).write(lanes);
                }
            }
        }));
        transpose(simd, Rows::new(self.sums, size, log_weights.len(), Self::WIDTH), values, size);
        for (query, log_weight) in log_weights.iter_mut().enumerate() {
            let [top, total] = lanes[query / S::LANES].map(|all| all[query % S::LANES]);
            *log_weight = top * LN_2 + total.ln();
        }
    }

    /// The same vector of two consecutive rows.
    #[inline(always)]
    fn read_pair(simd: S, rows: &[f32], vector: usize) -> [Vector<S>; 2] {
        let read = inline!(|at: usize| Vector::read(simd, &rows[at + vector * S::LANES..], 0.0));
        [read(0), read(Self::WIDTH)]
    }
}

/// `R` rows of a panel from `first` on, times a tile's words, which have a row for each column.
#[inline(always)]
fn multiply<S: WordProducts, const R: usize>(
    simd: S,
    columns: &[[i32; PANEL_ROWS]],
    first: usize,
    words: &[f32],
) -> [[S::Ints; VECTORS]; R] {
    assert!(first <= PANEL_ROWS - R);
    let mut sums = [[simd.splat_int(0); VECTORS]; R];
    for (column, words) in columns.iter().zip(words.chunks_exact(VECTORS * S::LANES)) {
        let mut lanes = [simd.splat_int(0); VECTORS];
        for (vector, lanes) in lanes.iter_mut().enumerate() {
            *lanes = Vector::read(simd, &words[vector * S::LANES..], 0.0).bits();
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            let pair = simd.splat_int(column[first + row]);
            for (sum, lanes) in sums.iter_mut().zip(lanes) {
                *sum =
                    simd.bits(simd.pin(simd.with_bits(simd.add_word_products(*sum, pair, lanes))));
            }
        }
    }
    sums
}
