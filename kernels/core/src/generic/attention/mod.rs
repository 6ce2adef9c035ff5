//! Flash attention: an online softmax over the KV cache, a page at a time.
//!
//! A page is two matrices in panel form, so both halves of attention are tiles of a product:
//!
//! | Half | A panel's rows | Its columns |
//! |---|---|---|
//! | keys | 16 tokens | the head's values |
//! | values | 16 of the head's values | the page's tokens |
//!
//! Every query is multiplied by a page while that page is in the CPU's cache. Scores are kept in
//! base 2, for a cheaper exponential.

mod page;
mod quantised;
mod steps;
mod words;

use std::f32::consts::LN_2;

pub use steps::{AttentionSteps, OnlineSoftmax};
pub use words::WordAttention;

use super::products::Prefetcher;
use super::products::floats::FloatTile;
use crate::packed::LINE_BYTES;
use crate::{
    Attention, AttentionOutput, Encoding, Format, Head, InOut, MAX_HEAD_SIZE, MAX_QUERIES,
    PAGE_TOKENS, Precision, Queries, Rows,
};
use page::{Page, hull};
use quantised::{Spare, UNPACKED_BYTES};

/// The largest head whose pages are converted to f32. A larger one would leave too little scratch
/// memory for the queries.
const LARGEST_WIDENED_HEAD: usize = 128;

impl<K: AttentionSteps + Sync> Attention for K {
    fn store(&self, head: Head, page: &mut [u8], slot: usize, key: &[f32], value: &[f32]) {
        assert!(slot < PAGE_TOKENS && key.len() == head.size && value.len() == head.size);
        assert_eq!(page.len(), head.page_bytes());
        page::store(*self, head, page, slot, key, value);
    }

    fn attend<'p>(
        &self,
        head: Head,
        queries: Queries<'_>,
        pages: &dyn Fn(usize) -> &'p [u8],
        out: AttentionOutput<'_>,
        scratch: &mut [u8],
    ) {
        attend(*self, None, head, queries, pages, out, scratch);
    }
}

/// Adds a tile of weights times a page's values, which are f16, to the sums.
pub type AddHalves<'a> = &'a dyn Fn(FloatTile<'_>);

/// [`Attention::attend`]. Values that are f16 go to `add_halves`, if there is one.
pub fn attend<'p, K: AttentionSteps>(
    kernel: K,
    add_halves: Option<AddHalves<'_>>,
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
    let (unpacked, scratch) = scratch.split_at_mut(UNPACKED_BYTES);
    let scratch: &mut [f32] = bytemuck::cast_slice_mut(scratch);
    let (scores, rest) = scratch.split_at_mut(K::TOKENS * PAGE_TOKENS);
    let (rows, rest) = rest.split_at_mut(K::TOKENS * PAGE_TOKENS);
    let (mut spare, key_bytes) = (Spare { rows, unpacked }, head.key_bytes());
    let widens = count >= K::WIDEN_FROM
        && head == Head::new(head.size, Precision::Half)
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
            kernel.scale(InOut::new(query, &mut scaled[..head.size]), queries.factor());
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
        if head.keys.is_quantised() && !all.is_empty() {
            // No earlier page has fetched the first, and its tiles would wait for each line.
            let lines = pages(all.start / PAGE_TOKENS).chunks(LINE_BYTES);
            lines.for_each(|line| kernel.prefetch(line.as_ptr()));
        }
        for index in all.start / PAGE_TOKENS..end {
            let bytes = pages(index);
            let next =
                if index + 1 < end { pages(index + 1) } else { queries.next_page.unwrap_or(bytes) };
            let ((keys, values), start) = (bytes.split_at(key_bytes), index * PAGE_TOKENS);
            let mut page =
                Page { kernel, add_halves, cap: queries.cap, head, keys, values, next, start };
            let tiles = if widens { rows.len().div_ceil(tile_len) } else { 0 };
            let mut prefetcher = Prefetcher::new(next.as_ptr(), next.len(), tiles);
            if widens {
                let (wide_keys, wide_values) = widened.split_at_mut(key_bytes / 2);
                kernel.widen(Format::F16, bytemuck::cast_slice(keys), wide_keys);
                (page.head.keys, page.keys) = (Precision::Single, bytemuck::cast_slice(wide_keys));
                if add_halves.is_none() {
                    kernel.widen(Format::F16, bytemuck::cast_slice(values), wide_values);
                    page.head.values = Precision::Single;
                    page.values = bytemuck::cast_slice(wide_values);
                }
            }
            for (tile, visible) in visible.chunks(tile_len).enumerate() {
                let (first, count) = (tile * tile_len, visible.len());
                let sums = &mut sums[first * width..][..count * width];
                let running = &mut running[first..][..count];
                page.accumulate(
                    scaled.window(first, count),
                    visible,
                    scores,
                    running,
                    sums,
                    &mut spare,
                );
                prefetcher.advance(|at| kernel.prefetch(at));
            }
        }

        for ((row, sums), OnlineSoftmax { top, total }) in
            rows.zip(sums.chunks_exact(width)).zip(running)
        {
            let mean =
                InOut::new(&sums[..head.size], &mut out.values[row * head.size..][..head.size]);
            kernel.scale(mean, if total == 0.0 { 0.0 } else { 1.0 / total });
            out.log_weights[row] = top * LN_2 + total.ln();
        }
    }
}
