//! Attention for prefill in 16-bit integers (*words*), which x86 multiplies twice as fast as floats.
//!
//! Each page of f16 is converted once for all the queries, so the inner loop converts nothing. Each
//! query, key and value has a scale of its own, and so do a query's weights for one page. The scales
//! keep every sum within 32 bits whatever the numbers are, and rounding costs about as much as f16 did.
//!
//! A lane is one query, so the softmax needs no sum across lanes. It holds two words: of two
//! consecutive channels in the first product, and of two consecutive tokens in the second.

use std::f32::consts::{LN_2, LOG2_E};
use std::ops::Range;

use super::page::{hull, slots_of};
use crate::generic::Generic;
use crate::generic::products::Prefetcher;
use crate::generic::products::floats::transpose;
use crate::simd::{MAX_LANES, ROUNDER, Simd, Vector};
use crate::{
    Attention, AttentionOutput, Head, MAX_QUERIES, PAGE_TOKENS, PANEL_ROWS, Precision, Queries,
    Rows, inline,
};

/// The vectors of queries in a tile.
const VECTORS: usize = 2;
/// A larger head would not fit the scratch memory.
const LARGEST_HEAD: usize = 256;

/// The largest word, less a margin for rounding.
const WORD: f32 = 32_700.0;
/// The length of a query or a key. By Cauchy and Schwarz, a score is then under 2³¹.
const LENGTH: f32 = 46_000.0;
/// The sum of a query's weights for a page. Times [`WORD`], that too is under 2³¹.
const WEIGHT: f32 = 65_000.0;
/// The least scale, which keeps products of scales clear of the slow subnormal numbers.
const LEAST_SCALE: f32 = 1e-30;

/// Vectors that multiply words.
pub trait Words: Simd {
    /// Adds to each lane the products of its two words in `a` with those in `b`.
    fn add_word_products(self, sums: Self::Ints, a: Self::Ints, b: Self::Ints) -> Self::Ints;
}

/// [`Generic`] attention, with words where it may round. A tile of a product has `R` rows.
pub struct WordAttention<S, const R: usize>(pub S);

impl<S: Words, const R: usize> Attention for WordAttention<S, R> {
    fn store(&self, head: Head, page: &mut [u8], slot: usize, key: &[f32], value: &[f32]) {
        Generic(self.0).store(head, page, slot, key, value);
    }

    fn attend<'p>(
        &self,
        head: Head,
        queries: Queries<'_>,
        pages: &dyn Fn(usize) -> &'p [u8],
        out: AttentionOutput<'_>,
        scratch: &mut [u8],
    ) {
        Generic(self.0).attend(head, queries, pages, out, scratch);
    }

    fn attend_rounded<'p>(
        &self,
        head: Head,
        queries: Queries<'_>,
        pages: &dyn Fn(usize) -> &'p [u8],
        out: AttentionOutput<'_>,
        scratch: &mut [u8],
    ) {
        let (simd, size, width) = (self.0, head.size, VECTORS * S::LANES);
        let suits = size.is_multiple_of(PANEL_ROWS) && size <= LARGEST_HEAD;
        if !suits || head != Head::new(size, Precision::Half) {
            return self.attend(head, queries, pages, out, scratch);
        }
        let count = queries.rows.len();
        assert!(count <= MAX_QUERIES && queries.visible.len() == count);
        assert!(out.values.len() == count * size && out.log_weights.len() == count);

        let mut scratch: &mut [f32] = bytemuck::cast_slice_mut(scratch);
        let mut take = |len: usize| scratch.split_off_mut(..len).expect("the head fits");
        let mut page = WordPage::new(size, take(PAGE_TOKENS * size));
        let (scores, weights) = (take(PAGE_TOKENS * width), take(PAGE_TOKENS / 2 * width));
        let mut tiles = [const { None }; MAX_QUERIES / 16];
        let groups = queries.rows.chunks(width).zip(queries.visible.chunks(width));
        for (index, (rows, visible)) in groups.enumerate() {
            let mut tile =
                QueryTile::new(simd, visible, take(size / 2 * width), take(size * width));
            tile.round(rows, queries.scale * LOG2_E, page.words);
            tiles[index] = Some(tile);
        }

        let all = hull(queries.visible);
        let end = all.end.div_ceil(PAGE_TOKENS);
        for index in all.start / PAGE_TOKENS..end {
            let (start, next) = (index * PAGE_TOKENS, pages((index + 1).min(end - 1)));
            let halves = bytemuck::cast_slice(pages(index));
            simd.enter(inline!(|| page.convert(simd, halves, slots_of(&all, start))));
            let mut prefetcher =
                Prefetcher::new(next.as_ptr(), next.len(), 2 * count.div_ceil(width));
            for tile in tiles.iter_mut().flatten() {
                let seen = slots_of(&hull(tile.visible), start);
                if seen.is_empty() {
                    continue;
                }
                let slots = seen.start / R * R..seen.end.next_multiple_of(R);
                simd.enter(inline!(|| tile.score::<R>(&page, slots.clone(), scores)));
                prefetcher.advance(|at| simd.prefetch(at));
                simd.enter(inline!(|| {
                    tile.mask(start, slots.clone(), scores);
                    tile.weigh(&page, slots.clone(), scores, weights);
                }));
                prefetcher.advance(|at| simd.prefetch(at));
                simd.enter(inline!(|| tile.add_values::<R>(&page, slots, weights)));
            }
        }

        let outputs = out.values.chunks_mut(width * size).zip(out.log_weights.chunks_mut(width));
        for (tile, (values, log_weights)) in tiles.iter_mut().flatten().zip(outputs) {
            tile.finish(values, log_weights);
        }
    }
}

/// A page in words. Its panels lie as those of f16 do, with two columns in the place of one.
struct WordPage<'a> {
    size: usize,
    /// The keys, and then the values.
    words: &'a mut [f32],
    key_scales: [f32; PAGE_TOKENS],
    /// What [`WORD`] stands for in each value. It is 0 in a slot that nothing sees.
    value_scales: [f32; PAGE_TOKENS],
}

impl<'a> WordPage<'a> {
    fn new(size: usize, words: &'a mut [f32]) -> Self {
        Self { size, words, key_scales: [0.0; PAGE_TOKENS], value_scales: [0.0; PAGE_TOKENS] }
    }

    /// The columns of the keys' panels, or of the values'.
    #[inline(always)]
    fn half(&self, half: usize) -> &[[i32; PANEL_ROWS]] {
        let len = self.words.len() / 2;
        bytemuck::cast_slice(&self.words[half * len..][..len])
    }

    /// Converts these slots. The others may hold anything, before and after.
    #[inline(always)]
    fn convert<S: Simd>(&mut self, simd: S, halves: &[[u16; PANEL_ROWS]], slots: Range<usize>) {
        let (size, (keys, values)) = (self.size, halves.split_at(halves.len() / 2));
        let columns = self.words.as_chunks_mut::<PANEL_ROWS>().0;
        let (key_words, value_words) = columns.split_at_mut(columns.len() / 2);
        let read = inline!(|column: &[u16; PANEL_ROWS], row: usize| {
            // SAFETY: the slice is a vector long.
            Vector { simd, raw: unsafe { simd.load_f16(column[row..][..S::LANES].as_ptr()) } }
        });

        for slot in (slots.start / S::LANES * S::LANES..slots.end).step_by(S::LANES) {
            let (panel, row) = (slot / PANEL_ROWS, slot % PANEL_ROWS / S::LANES * S::LANES);
            let pairs = keys[panel * size..][..size].as_chunks::<2>().0;
            let mut extent = Extent::new(simd);
            for [first, second] in pairs {
                extent.add([read(first, row), read(second, row)]);
            }
            let scale = extent.scale(size);
            scale.write(&mut self.key_scales[slot..]);
            let factor = 1.0 / scale;
            for ([first, second], words) in pairs.iter().zip(&mut key_words[panel * size / 2..]) {
                round_pair([read(first, row) * factor, read(second, row) * factor])
                    .write(&mut words[row..]);
            }
        }

        self.value_scales.fill(0.0);
        let mut factors = [0.0; PAGE_TOKENS];
        for slot in slots.clone() {
            // Compared as integers, a NaN is the largest of all, and so reaches the result.
            let mut largest = simd.splat_int(0);
            for panel in values.as_chunks::<PAGE_TOKENS>().0 {
                for row in (0..PANEL_ROWS).step_by(S::LANES) {
                    largest = simd.max_ints(largest, read(&panel[slot], row).abs().bits());
                }
            }
            self.value_scales[slot] = f32::from_bits(simd.largest_int(largest) as u32);
            factors[slot] = WORD / self.value_scales[slot].max(LEAST_SCALE);
        }
        let panels = values.as_chunks::<PAGE_TOKENS>().0.iter();
        for (panel, words) in panels.zip(value_words.as_chunks_mut::<{ PAGE_TOKENS / 2 }>().0) {
            for (pair, words) in words[..slots.end.div_ceil(2)].iter_mut().enumerate() {
                for row in (0..PANEL_ROWS).step_by(S::LANES) {
                    let scaled = inline!(|slot: usize| read(&panel[slot], row) * factors[slot]);
                    round_pair([scaled(2 * pair), scaled(2 * pair + 1)]).write(&mut words[row..]);
                }
            }
        }
    }
}

/// Up to [`VECTORS`] vectors of queries, and their softmax so far. Each matrix has a row of them.
struct QueryTile<'a, S: Simd> {
    simd: S,
    visible: &'a [Range<usize>],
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

impl<'a, S: Words> QueryTile<'a, S> {
    const WIDTH: usize = VECTORS * S::LANES;

    fn new(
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
    fn round(&mut self, rows: &[&[f32]], scale: f32, spare: &mut [f32]) {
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
    fn score<const R: usize>(&self, page: &WordPage<'_>, slots: Range<usize>, scores: &mut [f32]) {
        let (simd, pairs) = (self.simd, page.size / 2);
        for first in slots.step_by(R) {
            let panel = &page.half(0)[first / PANEL_ROWS * pairs..][..pairs];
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
    fn mask(&self, start: usize, slots: Range<usize>, scores: &mut [f32]) {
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
    fn weigh(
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
    fn add_values<const R: usize>(
        &mut self,
        page: &WordPage<'_>,
        slots: Range<usize>,
        weights: &[f32],
    ) {
        let (simd, softmax) = (self.simd, self.softmax);
        for (index, rows) in self.sums.chunks_exact_mut(R * Self::WIDTH).enumerate() {
            let panel = &page.half(1)[index * R / PANEL_ROWS * (PAGE_TOKENS / 2)..];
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

    fn finish(&mut self, values: &mut [f32], log_weights: &mut [f32]) {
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

/// How large the query or the key in each lane is.
struct Extent<S: Simd> {
    largest: Vector<S>,
    squares: Vector<S>,
}

impl<S: Simd> Extent<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { largest: Vector::splat(simd, 0.0), squares: Vector::splat(simd, 0.0) }
    }

    #[inline(always)]
    fn add(&mut self, [first, second]: [Vector<S>; 2]) {
        self.largest = first.abs().at_least(second.abs()).at_least(self.largest);
        self.squares = self.squares + first.mul_add(first, second * second);
    }

    /// What a word stands for, in a vector of `size` numbers. It is NaN if any of them is.
    #[inline(always)]
    fn scale(&self, size: usize) -> Vector<S> {
        // The bound stands in for squares that have overflowed.
        let length = self.squares.sqrt().at_most(self.largest * (size as f32).sqrt());
        (length * (1.0 / LENGTH)).at_least(self.largest * (1.0 / WORD)).at_least(LEAST_SCALE)
    }
}

/// Rounds two numbers of each lane to the words of that lane.
#[inline(always)]
fn round_pair<S: Simd>([low, high]: [Vector<S>; 2]) -> Vector<S> {
    let simd = low.simd;
    let word = simd.and((low + ROUNDER).bits(), simd.splat_int(0xFFFF));
    low.with_bits(simd.xor(word, simd.shift_left((high + ROUNDER).bits(), 16)))
}

/// `R` rows of a panel from `first` on, times a tile's words, which have a row for each column.
#[inline(always)]
fn multiply<S: Words, const R: usize>(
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
