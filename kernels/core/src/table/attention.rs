//! Attention over a paged KV cache.

use std::ops::Range;

use crate::PANEL_ROWS;

/// The number of tokens in a page of the KV cache.
pub const PAGE_TOKENS: usize = 64;

/// The most query rows in one call of [`Attention::attend`].
pub const MAX_QUERIES: usize = 96;

/// The largest head.
pub const MAX_HEAD_SIZE: usize = 2048;

/// How a page stores its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// 16-bit floats. Values past their range saturate.
    Half,
    /// f32.
    Single,
}

/// The shape of one key/value head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// The number of values in a query, a key or a value: 1 to [`MAX_HEAD_SIZE`].
    pub size: usize,
    /// How they are stored.
    pub precision: Precision,
}

impl Head {
    /// The size rounded up to whole panels.
    pub fn padded_size(&self) -> usize {
        self.size.next_multiple_of(PANEL_ROWS)
    }

    /// The size of one head's page, a multiple of 64. A page must be aligned to 4; 64 is faster.
    pub fn page_bytes(&self) -> usize {
        let number = match self.precision {
            Precision::Half => 2,
            Precision::Single => 4,
        };
        PAGE_TOKENS * (self.size + self.padded_size()) * number
    }
}

/// Query rows that read the same KV head: one GQA group of heads, for one token or several.
#[derive(Clone, Copy)]
pub struct Queries<'a> {
    /// The rows, at most [`MAX_QUERIES`].
    pub rows: &'a [&'a [f32]],
    /// The positions that each row sees. A range may be empty.
    pub visible: &'a [Range<usize>],
    /// What multiplies each score before the softmax.
    pub scale: f32,
}

/// Where attention leaves its results.
pub struct AttentionOutput<'a> {
    /// For each query, the weighted mean of the values that it sees: zeros if it sees none.
    pub values: &'a mut [f32],
    /// For each query, `ln Σ exp(score)`: -∞ if it sees nothing. Pieces of a long context are
    /// joined by weighting their `values` with the softmax of these.
    pub log_weights: &'a mut [f32],
}

/// A tier's attention.
pub trait Attention: Sync {
    /// Writes one token's key and value into a page. The other slots may hold anything.
    fn store(&self, head: Head, page: &mut [u8], slot: usize, key: &[f32], value: &[f32]);

    /// Attends. `pages(n)` holds positions from `n * PAGE_TOKENS` on, and is called only for pages
    /// between the first and the last visible position.
    fn attend<'p>(
        &self,
        head: Head,
        queries: Queries<'_>,
        pages: &dyn Fn(usize) -> &'p [u8],
        out: AttentionOutput<'_>,
        scratch: &mut [u8],
    );
}
