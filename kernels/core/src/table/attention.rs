//! Attention over a paged KV cache.

use std::f32::consts::LOG2_E;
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
    /// 8 bits, in blocks with a scale.
    Byte,
    /// 4 bits, in blocks with a scale.
    Nibble,
}

impl Precision {
    /// The bits of a number.
    pub const fn bits(self) -> usize {
        match self {
            Self::Half => 16,
            Self::Single => 32,
            Self::Byte => 8,
            Self::Nibble => 4,
        }
    }

    /// Whether its numbers are whole, and have scales.
    pub const fn is_quantised(self) -> bool {
        self.bits() < 16
    }

    /// The most numbers that share a scale, if it is quantised.
    pub const fn block_len(self) -> usize {
        if matches!(self, Self::Nibble) { 32 } else { 128 }
    }

    /// The bytes of so many numbers of one token. Quantised ones fill whole panels.
    #[inline]
    pub fn token_bytes(self, numbers: usize) -> usize {
        match self.is_quantised() {
            true => {
                numbers.div_ceil(PANEL_ROWS) * 2 * self.bits()
                    + 2 * numbers.div_ceil(self.block_len())
            }
            false => numbers.saturating_mul(self.bits() / 8),
        }
    }
}

/// The shape of one key/value head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// The number of values in a query, a key or a value: 1 to [`MAX_HEAD_SIZE`].
    pub size: usize,
    /// How its keys are stored.
    pub keys: Precision,
    /// How its values are stored.
    pub values: Precision,
}

impl Head {
    /// A head whose keys and values are stored alike.
    pub fn new(size: usize, precision: Precision) -> Self {
        Self { size, keys: precision, values: precision }
    }

    /// The size of the keys in a page. The values follow them.
    #[inline]
    pub fn key_bytes(&self) -> usize {
        PAGE_TOKENS * self.keys.token_bytes(self.size)
    }

    /// The size rounded up to whole panels.
    #[inline]
    pub fn padded_size(&self) -> usize {
        self.size.next_multiple_of(PANEL_ROWS)
    }

    /// The size of one head's page, a multiple of 64. A page must be aligned to 4; 64 is faster.
    #[inline]
    pub fn page_bytes(&self) -> usize {
        self.key_bytes() + PAGE_TOKENS * self.values.token_bytes(self.padded_size())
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
    /// With it, each scaled score `s` becomes `cap * tanh(s / cap)`.
    pub cap: Option<f32>,
    /// The page that this thread reads first in its next call, if that is known, to prefetch.
    pub next_page: Option<&'a [u8]>,
}

impl Queries<'_> {
    /// What multiplies each query. It gives scores in base 2 or, with a cap, the argument of tanh.
    pub(crate) fn factor(&self) -> f32 {
        self.scale * self.cap.map_or(LOG2_E, f32::recip)
    }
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

    /// The same, but a tier that gains by it works in 16 bits. On average, that moves a result by
    /// far less than rounding it to a byte would.
    fn attend_rounded<'p>(
        &self,
        head: Head,
        queries: Queries<'_>,
        pages: &dyn Fn(usize) -> &'p [u8],
        out: AttentionOutput<'_>,
        scratch: &mut [u8],
    ) {
        self.attend(head, queries, pages, out, scratch);
    }
}
