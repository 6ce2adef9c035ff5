//! Flash attention: an online softmax over the KV cache, a page at a time.
//!
//! A page is two float matrices in panel form, so both halves of attention are tiles of a product:
//!
//! | Half | A panel's rows | Its columns |
//! |---|---|---|
//! | keys | 16 tokens | the head's values |
//! | values | 16 of the head's values | the page's tokens |
//!
//! Every query is multiplied by a page while that page is in the CPU's cache. Scores are kept in
//! base 2, for a cheaper exponential.

use std::f32::consts::{LN_2, LOG2_E};
use std::ops::Range;

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use super::Generic;
use super::products::Prefetcher;
use super::products::floats::{FloatTile, FloatTiles};
use super::vectors::sweep::{largest, map};
use crate::simd::{Simd, Vector};
use crate::{
    Attention, AttentionOutput, Encoding, Format, Head, InOut, MAX_HEAD_SIZE, MAX_QUERIES,
    PAGE_TOKENS, PANEL_ROWS, Precision, Queries, Rows, inline,
};

/// The largest head whose pages are converted to f32. A larger one would leave too little scratch
/// memory for the queries.
const LARGEST_WIDENED_HEAD: usize = 128;

/// The state of one query's softmax, over the keys so far.
#[derive(Clone, Copy)]
pub struct OnlineSoftmax {
    /// The largest score.
    pub top: f32,
    /// `Σ 2^(score - top)`.
    pub total: f32,
}

/// What attention needs beside the tiles of a product.
pub trait AttentionSteps: FloatTiles {
    /// [`Simd::WIDEN_FROM`].
    const WIDEN_FROM: usize = usize::MAX;

    /// Converts a page from f16.
    fn widen(self, halves: &[u16], floats: &mut [f32]) {
        halves.reinterpret_cast::<half::f16>().convert_to_f32_slice(floats);
    }

    /// `out = in * factor`.
    fn scale(self, values: InOut<'_>, factor: f32);

    /// Rounds to f16, saturating.
    fn narrow(self, values: &[f32; PANEL_ROWS]) -> [u16; PANEL_ROWS];

    /// Turns each query's scores, where -∞ is a hidden key, into `2^(score - top)`. A new top also
    /// shrinks the query's total and its equal share of `sums` to match.
    fn weigh(
        self,
        scores: &mut [[f32; PAGE_TOKENS]],
        running: &mut [OnlineSoftmax],
        sums: &mut [f32],
    );
}

impl<S: Simd> AttentionSteps for Generic<S> {
    const WIDEN_FROM: usize = S::WIDEN_FROM;

    fn widen(self, halves: &[u16], floats: &mut [f32]) {
        let (simd, halves) = (self.0, halves.chunks_exact(S::LANES));
        simd.enter(inline!(|| {
            for (halves, floats) in halves.zip(floats.chunks_exact_mut(S::LANES)) {
                // SAFETY: each chunk is a vector long.
                unsafe { simd.store(floats.as_mut_ptr(), simd.load_f16(halves.as_ptr())) };
            }
        }));
    }

    fn scale(self, values: InOut<'_>, factor: f32) {
        self.0.enter(inline!(|| map(self.0, values, [], inline!(|x, _| x * factor))));
    }

    fn narrow(self, values: &[f32; PANEL_ROWS]) -> [u16; PANEL_ROWS] {
        let (simd, limit) = (self.0, half::f16::MAX.to_f32_const());
        let mut halves = [0; PANEL_ROWS];
        simd.enter(inline!(|| {
            for (lanes, halves) in
                values.chunks_exact(S::LANES).zip(halves.chunks_exact_mut(S::LANES))
            {
                let lanes = Vector::read(simd, lanes, 0.0).at_least(-limit).at_most(limit);
                // SAFETY: the chunk has room for a vector.
                unsafe { simd.store_f16(halves.as_mut_ptr(), lanes.raw) };
            }
        }));
        halves
    }

    fn weigh(
        self,
        scores: &mut [[f32; PAGE_TOKENS]],
        running: &mut [OnlineSoftmax],
        sums: &mut [f32],
    ) {
        let (simd, width) = (self.0, sums.len() / scores.len());
        simd.enter(inline!(|| {
            // Finding every top first lets the queries' long chains of work overlap.
            for (query, (scores, running)) in scores.iter().zip(&mut *running).enumerate() {
                let top = largest(simd, scores);
                if top > running.top {
                    let shrink = Vector::splat(simd, running.top - top).exp2_negative();
                    let sums = InOut::in_place(&mut sums[query * width..][..width]);
                    map(simd, sums, [], inline!(|x, _| x * shrink));
                    *running = OnlineSoftmax { top, total: running.total * shrink.to_array()[0] };
                }
            }
            for (scores, running) in scores.iter_mut().zip(running) {
                let mut total = Vector::splat(simd, 0.0);
                for lanes in scores.chunks_exact_mut(S::LANES) {
                    let weights = (Vector::read(simd, lanes, 0.0) - running.top).exp2_negative();
                    weights.write(lanes);
                    total = total + weights;
                }
                running.total += total.sum();
            }
        }));
    }
}

impl<K: AttentionSteps + Sync> Attention for K {
    fn store(&self, head: Head, page: &mut [u8], slot: usize, key: &[f32], value: &[f32]) {
        assert!(slot < PAGE_TOKENS && key.len() == head.size && value.len() == head.size);
        assert_eq!(page.len(), head.page_bytes());
        match head.precision {
            Precision::Half => {
                store(bytemuck::cast_slice_mut(page), slot, key, value, |x| self.narrow(x))
            }
            Precision::Single => store(bytemuck::cast_slice_mut(page), slot, key, value, |x| *x),
        }
    }

    fn attend<'p>(
        &self,
        head: Head,
        queries: Queries<'_>,
        pages: &dyn Fn(usize) -> &'p [u8],
        out: AttentionOutput<'_>,
        scratch: &mut [u8],
    ) {
        let count = queries.rows.len();
        assert!(count <= MAX_QUERIES && (1..=MAX_HEAD_SIZE).contains(&head.size));
        assert!(queries.visible.len() == count && out.log_weights.len() == count);
        assert_eq!(out.values.len(), count * head.size);
        let scratch: &mut [f32] = bytemuck::cast_slice_mut(scratch);
        let (scores, rest) = scratch.split_at_mut(K::TOKENS * PAGE_TOKENS);
        let widens = count >= K::WIDEN_FROM
            && head.precision == Precision::Half
            && head.size <= LARGEST_WIDENED_HEAD;
        let (widened, rest) = rest.split_at_mut(if widens { head.page_bytes() / 2 } else { 0 });
        let (stride, width) = (Encoding::float_stride(head.size), head.padded_size());
        // All the queries at once, unless heads are very large.
        let at_once = rest.len() / (stride + width);

        for first in (0..count).step_by(at_once) {
            let rows = first..count.min(first + at_once);
            let (scaled, sums) = rest.split_at_mut(rows.len() * stride);
            let sums = &mut sums[..rows.len() * width];
            for (query, scaled) in
                queries.rows[rows.clone()].iter().zip(scaled.chunks_exact_mut(stride))
            {
                self.scale(InOut::new(query, &mut scaled[..head.size]), queries.scale * LOG2_E);
            }
            sums.fill(0.0);
            let mut running = [OnlineSoftmax { top: f32::MIN, total: 0.0 }; MAX_QUERIES];
            let scaled = Rows::new(scaled, rows.len(), head.size, stride);
            let visible = &queries.visible[rows.clone()];

            let all = hull(visible);
            // Tiles of equal size use the registers better than a full tile followed by a small
            // one.
            let tile_len = rows.len().div_ceil(rows.len().div_ceil(K::TOKENS));
            let end = all.end.div_ceil(PAGE_TOKENS);
            for index in all.start / PAGE_TOKENS..end {
                let (bytes, next) = (pages(index), pages((index + 1).min(end - 1)));
                let mut page =
                    Page { kernel: *self, head, bytes, next, start: index * PAGE_TOKENS };
                let tiles = if widens { rows.len().div_ceil(tile_len) } else { 0 };
                let mut prefetcher = Prefetcher::new(next.as_ptr(), next.len(), tiles);
                if widens {
                    self.widen(bytemuck::cast_slice(bytes), widened);
                    page.head.precision = Precision::Single;
                    page.bytes = bytemuck::cast_slice(widened);
                    page.next = page.bytes;
                }
                for (tile, visible) in visible.chunks(tile_len).enumerate() {
                    let (first, count) = (tile * tile_len, visible.len());
                    let sums = &mut sums[first * width..][..count * width];
                    let running = &mut running[first..][..count];
                    page.accumulate(scaled.window(first, count), visible, scores, running, sums);
                    prefetcher.advance(|at| self.prefetch(at));
                }
            }

            for ((row, sums), OnlineSoftmax { top, total }) in
                rows.zip(sums.chunks_exact(width)).zip(running)
            {
                let mean =
                    InOut::new(&sums[..head.size], &mut out.values[row * head.size..][..head.size]);
                self.scale(mean, if total == 0.0 { 0.0 } else { 1.0 / total });
                out.log_weights[row] = top * LN_2 + total.ln();
            }
        }
    }
}

/// The smallest range that holds all of these, or `0..0`.
fn hull(ranges: &[Range<usize>]) -> Range<usize> {
    let ranges = ranges.iter().filter(|range| !range.is_empty()).cloned();
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

fn store<X: Copy>(
    page: &mut [X],
    slot: usize,
    key: &[f32],
    value: &[f32],
    convert: impl Fn(&[f32; PANEL_ROWS]) -> [X; PANEL_ROWS],
) {
    let convert = |chunk: &[f32]| match chunk.try_into() {
        Ok(whole) => convert(whole),
        Err(_) => convert(&std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0.0))),
    };
    let (keys, values) =
        page.as_chunks_mut::<PANEL_ROWS>().0.split_at_mut(PAGE_TOKENS / PANEL_ROWS * key.len());
    let keys = &mut keys[slot / PANEL_ROWS * key.len()..][..key.len()];
    for (columns, chunk) in keys.chunks_mut(PANEL_ROWS).zip(key.chunks(PANEL_ROWS)) {
        for (column, number) in columns.iter_mut().zip(convert(chunk)) {
            column[slot % PANEL_ROWS] = number;
        }
    }
    for (panel, chunk) in values.chunks_exact_mut(PAGE_TOKENS).zip(value.chunks(PANEL_ROWS)) {
        panel[slot] = convert(chunk);
    }
}

struct Page<'a, K> {
    kernel: K,
    head: Head,
    bytes: &'a [u8],
    /// The page that is read next, or else this one.
    next: &'a [u8],
    /// The position of its first token.
    start: usize,
}

impl<K: AttentionSteps> Page<'_, K> {
    /// Adds this page's keys and values to the softmax of a tile of queries.
    #[inline(always)]
    fn accumulate(
        &self,
        queries: Rows<'_>,
        visible: &[Range<usize>],
        scores: &mut [f32],
        running: &mut [OnlineSoftmax],
        sums: &mut [f32],
    ) {
        let slots = self.slots(&hull(visible));
        if slots.is_empty() {
            return;
        }
        let format = if self.head.precision == Precision::Half { Format::F16 } else { Format::F32 };
        let column_bytes = PANEL_ROWS * format.block_bytes();
        let (keys, values) =
            self.bytes.split_at(PAGE_TOKENS * self.head.size * format.block_bytes());

        // Each half of the work fetches half of the next page's keys and half of its values.
        let next =
            |half: usize| [half, 2 + half].map(|part| self.next[part * keys.len() / 2..].as_ptr());

        let (first_panel, panel_stride) = (slots.start / PANEL_ROWS, self.head.size * column_bytes);
        self.kernel.multiply_tile(FloatTile {
            format,
            weights: &keys[first_panel * panel_stride..],
            panels: slots.end.div_ceil(PANEL_ROWS) - first_panel,
            panel_stride,
            inputs: queries,
            out: &mut scores[first_panel * PANEL_ROWS..],
            out_stride: PAGE_TOKENS,
            adds: false,
            next: Some(next(0)),
        });

        let rows = &mut scores.as_chunks_mut::<PAGE_TOKENS>().0[..visible.len()];
        for (row, visible) in rows.iter_mut().zip(visible) {
            let seen = self.slots(visible);
            if seen.len() < PAGE_TOKENS {
                row[..seen.start].fill(f32::NEG_INFINITY);
                row[seen.end..].fill(f32::NEG_INFINITY);
            }
        }
        self.kernel.weigh(rows, running, sums);

        // Slots that no query sees may hold anything, a NaN too, so they are left out altogether.
        self.kernel.multiply_tile(FloatTile {
            format,
            weights: &values[slots.start * column_bytes..],
            panels: self.head.padded_size() / PANEL_ROWS,
            panel_stride: PAGE_TOKENS * column_bytes,
            inputs: Rows::new(&scores[slots.start..], visible.len(), slots.len(), PAGE_TOKENS),
            out: sums,
            out_stride: self.head.padded_size(),
            adds: true,
            next: Some(next(1)),
        });
    }

    /// The slots that hold these positions.
    #[inline(always)]
    fn slots(&self, positions: &Range<usize>) -> Range<usize> {
        let slot = |position: usize| position.saturating_sub(self.start).min(PAGE_TOKENS);
        slot(positions.start)..slot(positions.end)
    }
}
