//! Matrix products: `out[token][row] = Σ weights[row][column] * inputs[token][column]`.

use crate::{Format, Panels, Rows};

/// A tier's matrix products.
///
/// A product has two stages, which threads share in turn. First the inputs are *prepared*, once for
/// all the matrices that want the same [`InputForm`]. Then any run of panels is *multiplied* by any
/// run of whole tiles of tokens. About 128 tokens by 4 to 8 panels is a good call for a prompt.
pub trait Products: Sync {
    /// The form in which a batch of `tokens` rows must meet weights of this format.
    fn input_form(&self, format: Format, tokens: usize) -> InputForm;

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
    /// The number of tokens that are interleaved. The last tile of a batch may have fewer.
    pub tile_tokens: usize,
}

/// How the values of a prepared token are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// As f32.
    Floats,
}

impl InputForm {
    /// The size of `tokens` prepared rows, a multiple of 4, unless it overflows.
    /// If `tokens` is a whole number of tiles, it is also where the next tile starts.
    pub fn bytes(&self, tokens: usize, columns: usize) -> Option<usize> {
        tokens.checked_mul(columns)?.checked_mul(4)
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
