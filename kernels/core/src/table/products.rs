//! Matrix products (GEMM for prefill, GEMV for decode):
//!
//! `out[token][row] = Σ weights[row][column] * inputs[token][column]`.

use std::ops::Range;

use crate::format::RUN_LEN;
use crate::packed::Codes;
use crate::{Format, Panels, Rows};

/// A [`Span`] is made of blocks of this many columns.
pub const SPAN_BLOCK: usize = 64;
/// The most columns in a [`Span`].
pub const SPAN_COLUMNS: usize = 256;

/// A tier's matrix products.
///
/// A product has two stages, which threads share in turn. First the inputs are *prepared*, once for
/// all the matrices that want the same [`InputForm`]. Then any run of panels is *multiplied* by any
/// run of whole tiles of tokens. About 128 tokens by 4 to 8 panels is a good call for a prompt.
/// A call that [converts weights](Encoding::converts_weights) wants as many tokens as there are,
/// and panels in pairs.
pub trait Products: Sync {
    /// The form that `tokens` input rows must have to be multiplied by weights of this format.
    fn input_form(&self, format: Format, columns: usize, tokens: usize) -> InputForm;

    /// If that form runs on SME units, which cores share, the form for the threads that have none.
    /// Both give the same bits.
    fn core_form(&self, _format: Format, _columns: usize, _tokens: usize) -> Option<InputForm> {
        None
    }

    /// If some products are of rotated operands, the kernels that the tier has in their place.
    fn unrotated(&self) -> Option<&dyn Products> {
        None
    }

    /// Writes `rows` into `prepared`, which has [`InputForm::bytes`] bytes and is aligned to 4.
    /// Calls that start on a tile boundary add up to the same bytes as one call.
    fn prepare(&self, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]);

    /// Overwrites `out`, which has a row of 16 values a panel for each token.
    fn multiply(
        &self,
        weights: Panels<'_>,
        inputs: Inputs<'_>,
        out: &mut [f32],
        scratch: &mut [u8],
    );

    /// Packs up to 16 rows into one F32 panel, which is `[column][16]`. Absent rows are zero.
    fn pack_floats(&self, rows: Rows<'_>, panel: &mut [f32]);
}

/// How prepared inputs are laid out. Callers compare forms and ask for sizes, and no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputForm {
    /// How a token's values are stored.
    pub encoding: Encoding,
    /// The number of tokens that are interleaved. The last tile of a batch may have fewer,
    /// unless the encoding has spans.
    pub tile_tokens: usize,
}

/// How the values of a prepared token are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// As f32, a row for each token.
    Floats,
    /// The same, with each tile transposed for outer products.
    Transposed,
    /// Rounded to f16, with a scale for each token. The tier decides how a tile is laid out.
    Halves,
    /// As signed bytes with scales: a [`QuantisedRun`] for each 32 columns of each tile.
    Bytes {
        /// The number of columns that share a scale: 32 or 256.
        scale_len: usize,
        /// The number of columns that each term covers: 16 or 32.
        group_len: usize,
        /// What the terms are.
        terms: Terms,
    },
    /// As signed bytes, [after a Hadamard transform](crate::generic::products::rotated). Each
    /// [`Span`] of a tile has its bytes, then each token's scale, then what its sums start from.
    Rotated,
    /// The same, but as [16-bit integers](crate::generic::products::words), which need no transform.
    Words,
}

/// Columns that share a scale, in [`Encoding::Rotated`] or [`Encoding::Words`].
pub struct Span {
    /// Whole blocks.
    pub columns: Range<usize>,
    /// The bytes that the earlier spans take, for each token.
    pub offset: usize,
    /// The bytes that its own values take, for each token.
    pub value_bytes: usize,
}

/// A sum over each group of inputs that is computed once, and not again for every weight row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terms {
    /// Nothing.
    None,
    /// What a sum starts from, to cancel this offset in the codes. `i8::MIN` stands for 128.
    Starts(i8),
    /// The bits of the group's scaled sum, as an f32, which mins multiply.
    Totals,
}

/// 32 columns of `T` tokens.
#[repr(C)]
pub struct QuantisedRun<const T: usize> {
    /// The values, within ±127.
    pub values: [[i8; RUN_LEN]; T],
    /// What multiplies them. A scale that runs share is in each.
    pub scales: [f32; T],
    /// The [`Terms`] of the first group, and of the second if there are two.
    pub terms: [[u32; T]; 2],
}

impl Encoding {
    /// The size of a token's scale and start.
    const SPAN_NUMBERS: usize = 8;

    /// Whether it has spans.
    #[inline]
    pub fn has_spans(self) -> bool {
        matches!(self, Self::Rotated | Self::Words)
    }

    /// Whether weights are converted anew in each call of a product.
    #[inline]
    pub fn converts_weights(self) -> bool {
        !matches!(self, Self::Floats | Self::Bytes { .. })
    }

    /// Cuts a row into spans of nearly equal lengths.
    #[inline]
    pub fn spans(self, columns: usize) -> impl Iterator<Item = Span> {
        let (count, size) = (columns.div_ceil(SPAN_COLUMNS), self.span_value_size());
        let len = columns.div_ceil(count.max(1)).next_multiple_of(SPAN_BLOCK);
        (0..count).map(move |index| {
            let columns = index * len..columns.min((index + 1) * len);
            let offset = index * (len * size + Self::SPAN_NUMBERS);
            Span { value_bytes: columns.len() * size, columns, offset }
        })
    }

    #[inline]
    fn span_value_size(self) -> usize {
        if self == Self::Words { 2 } else { 1 }
    }

    /// The distance between rows of [`Floats`](Self::Floats). It is odd in cache lines, so that the
    /// rows of a tile do not compete for one cache set.
    pub const fn float_stride(columns: usize) -> usize {
        (columns.div_ceil(16) | 1).saturating_mul(16)
    }

    /// The room for a token in [`Halves`](Self::Halves), counted in f32: a row of those, and a scale.
    pub const fn halves_stride(columns: usize) -> usize {
        Self::float_stride(columns.saturating_add(1))
    }

    /// The encoding that a format's weights are multiplied by.
    pub const fn of(format: Format) -> Self {
        let Some(layout) = format.layout() else { return Self::Floats };
        // One scale for 256 is faster, but costs accuracy that only grouped formats can spare.
        let scale_len = if layout.is_grouped() { layout.columns() } else { RUN_LEN };
        let terms = match layout.codes {
            Codes::Offset(offset) => Terms::Starts(offset),
            Codes::WithMin => Terms::Totals,
            Codes::Signed | Codes::Table => Terms::None,
        };
        Self::Bytes { scale_len, group_len: layout.group_len(), terms }
    }
}

impl InputForm {
    /// The size of `tokens` prepared rows, a multiple of 4, unless it overflows.
    /// If `tokens` is a whole number of tiles, it is also where the next tile starts.
    pub fn bytes(&self, tokens: usize, columns: usize) -> Option<usize> {
        let token = match self.encoding {
            Encoding::Floats | Encoding::Transposed => {
                Encoding::float_stride(columns).checked_mul(size_of::<f32>())
            }
            Encoding::Halves => Encoding::halves_stride(columns).checked_mul(size_of::<f32>()),
            Encoding::Bytes { .. } => (columns / RUN_LEN).checked_mul(size_of::<QuantisedRun<1>>()),
            Encoding::Rotated | Encoding::Words => {
                let numbers = columns.div_ceil(SPAN_COLUMNS) * Encoding::SPAN_NUMBERS;
                let tokens = tokens.checked_next_multiple_of(self.tile_tokens)?;
                let values = columns.checked_mul(self.encoding.span_value_size())?;
                return values.checked_add(numbers)?.checked_mul(tokens);
            }
        };
        token?.checked_mul(tokens)
    }
}

/// Prepared inputs, from a tile boundary to another or to the end of the batch.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The form that they were prepared in.
    pub form: InputForm,
    /// The number of tokens.
    pub tokens: usize,
    /// Exactly those tokens' bytes.
    pub bytes: &'a [u8],
}
