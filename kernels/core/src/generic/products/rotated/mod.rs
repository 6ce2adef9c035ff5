//! GEMM for a long prefill: both operands are rotated, and then multiplied as plain bytes.
//!
//! A file has a scale for every 32 weights, and stopping to apply it keeps a kernel well below the
//! CPU's peak. Scales can be much further apart if outliers are first spread over their neighbours.
//! So inputs and weights go through the same Hadamard transform, which leaves their product as it
//! was, and are rounded to bytes with one scale for each *span* of some hundred columns. The
//! weights are converted anew for each batch, a *strip* at a time, so the batch must be long.
//!
//! Sums of bytes are exact, so every tier gives the same bits.

mod inputs;
mod weights;

pub use inputs::prepare;

use super::strip::{self, STRIP_ROWS, StripProduct};
use crate::simd::{Simd, Words};
use crate::{Encoding, Format, InputForm, Inputs, Panels, Products, Rows, SPAN_BLOCK};

/// The number of columns that the transform mixes: those of a block that agree in bit 1. Weights
/// are transformed as 16-bit words, and the two words of a lane then never have to meet.
const TRANSFORM_LEN: usize = SPAN_BLOCK / 2;

/// What rotating needs beyond [`Words`].
pub trait Rotate: Words {
    /// Swaps each lane with that at this distance, which is 4 or 8 and less than a vector.
    fn swap_lanes(self, _x: Self::Floats, _distance: usize) -> Self::Floats {
        unreachable!("a vector has only four lanes")
    }
}

/// The vector of integers that a [`ByteGemm`] works on.
pub type Ints<G> = <<G as ByteGemm>::Simd as Simd>::Ints;

/// A token for a GEMM of bytes that has no scales.
pub trait ByteGemm: Copy + Sync + 'static {
    /// The vectors that prepare its operands.
    type Simd: Rotate;
    /// The fewest tokens that repay the conversion of the weights.
    const FEWEST_TOKENS: usize;
    /// The number of tokens in a tile.
    const TILE_TOKENS: usize;
    /// The tokens of a tile take turns, with this many columns each. It divides a block.
    const INTERLEAVE: usize;
    /// Whether it multiplies only unsigned weights. They then reach it with an offset of 128.
    const UNSIGNED_WEIGHTS: bool = false;
    /// The same for inputs. It must cancel that offset itself.
    const UNSIGNED_INPUTS: bool = false;

    /// The token for its vectors.
    fn simd(self) -> Self::Simd;

    /// Rearranges a vector of each of two consecutive steps into the form that it reads fastest.
    #[inline(always)]
    fn arrange(self, steps: [Ints<Self>; 2]) -> [Ints<Self>; 2] {
        steps
    }

    /// Multiplies a strip by every token, and adds the sums to the results.
    fn multiply(self, product: StripProduct<'_>, scratch: &mut [u8]);
}

/// The form for a product that `G` should take, or `None`.
pub fn input_form<G: ByteGemm>(format: Format, columns: usize, tokens: usize) -> Option<InputForm> {
    (tokens >= G::FEWEST_TOKENS && !format.is_float() && columns.is_multiple_of(SPAN_BLOCK))
        .then_some(InputForm { encoding: Encoding::Rotated, tile_tokens: G::TILE_TOKENS })
}

/// [`Products::multiply`], for inputs in that form.
pub fn multiply<G: ByteGemm>(
    gemm: G,
    weights: Panels<'_>,
    inputs: Inputs<'_>,
    out: &mut [f32],
    scratch: &mut [u8],
) {
    assert!(inputs.form.encoding == Encoding::Rotated && inputs.form.tile_tokens == G::TILE_TOKENS);
    strip::multiply(
        (weights, STRIP_ROWS),
        inputs,
        out,
        scratch,
        |panels, columns, strip, scratch| weights::convert(gemm, panels, columns, strip, scratch),
        |product, scratch| gemm.multiply(product, scratch),
    );
}

/// A tier's products: rotated where that pays, and otherwise `others`.
pub struct RotatedProducts<G, P> {
    /// Multiplies rotated operands.
    pub gemm: G,
    /// Takes floats, few tokens, and rows that are not whole blocks.
    pub others: P,
}

impl<G: ByteGemm, P: Products> Products for RotatedProducts<G, P> {
    fn input_form(&self, format: Format, columns: usize, tokens: usize) -> InputForm {
        input_form::<G>(format, columns, tokens)
            .unwrap_or_else(|| self.others.input_form(format, columns, tokens))
    }

    fn unrotated(&self) -> Option<&dyn Products> {
        self.others.unrotated().or(Some(&self.others))
    }

    fn prepare(&self, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
        match form.encoding {
            Encoding::Rotated => prepare(self.gemm, rows, prepared),
            _ => self.others.prepare(form, rows, prepared),
        }
    }

    fn multiply(
        &self,
        weights: Panels<'_>,
        inputs: Inputs<'_>,
        out: &mut [f32],
        scratch: &mut [u8],
    ) {
        match inputs.form.encoding {
            Encoding::Rotated => multiply(self.gemm, weights, inputs, out, scratch),
            _ => self.others.multiply(weights, inputs, out, scratch),
        }
    }

    fn pack_floats(&self, rows: Rows<'_>, panel: &mut [f32]) {
        self.others.pack_floats(rows, panel);
    }
}

/// One stage of a Hadamard transform: each two values a `distance` apart become `[a + b, a - b]`.
#[inline(always)]
fn butterflies<X: Copy>(values: &mut [X], distance: usize, mix: impl Fn(X, X) -> [X; 2]) {
    for pair in 0..values.len() / 2 {
        let low = pair / distance * 2 * distance + pair % distance;
        [values[low], values[low + distance]] = mix(values[low], values[low + distance]);
    }
}
