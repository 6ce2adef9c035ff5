//! Attention for prefill in 16-bit integers (*words*), which x86 multiplies twice as fast as floats.
//!
//! Each page of f16 is converted once for all the queries, so the inner loop converts nothing. Each
//! query, key and value has a scale of its own, and so do a query's weights for one page. The scales
//! keep every sum within 32 bits whatever the numbers are, and rounding costs about as much as f16 did.
//!
//! A lane is one query, so the softmax needs no sum across lanes. It holds two words: of two
//! consecutive channels in the first product, and of two consecutive tokens in the second.

mod page;
mod rounding;
mod tile;

use self::page::WordPage;
use self::tile::{QueryTile, VECTORS};
use super::AttentionSteps;
use super::page::{hull, slots_of};
use crate::generic::Generic;
use crate::generic::products::Prefetcher;
use crate::simd::WordProducts;
use crate::{
    Attention, AttentionOutput, Head, MAX_QUERIES, PAGE_TOKENS, PANEL_ROWS, Precision, Queries,
    inline,
};

/// A larger head would not fit the scratch memory.
const LARGEST_HEAD: usize = 256;
/// Fewer queries would not repay the conversion of each page.
const FEWEST_QUERIES: usize = 48;

/// [`Generic`] attention, with words where it may round. A tile of a product has `R` rows.
pub struct WordAttention<S, const R: usize>(pub S);

impl<S: WordProducts, const R: usize> Attention for WordAttention<S, R> {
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
        if !suits || queries.rows.len() < FEWEST_QUERIES || head != Head::new(size, Precision::Half)
        {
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
            tile.round(rows, queries.factor(), page.words);
            tiles[index] = Some(tile);
        }

        let all = hull(queries.visible);
        let end = all.end.div_ceil(PAGE_TOKENS);
        for index in all.start / PAGE_TOKENS..end {
            let (start, bytes) = (index * PAGE_TOKENS, pages(index));
            let next =
                if index + 1 < end { pages(index + 1) } else { queries.next_page.unwrap_or(bytes) };
            let halves = bytemuck::cast_slice(bytes);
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
                if let Some(cap) = queries.cap {
                    Generic(simd).cap(&mut scores[slots.start * width..slots.end * width], cap);
                }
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
