//! GEMM of signed codes for a CPU with no dot product of bytes: both operands become 16-bit words.
//!
//! AVX2 needs four instructions to multiply a vector of signed bytes, and three of them compete for
//! the multipliers. As words it needs two multiplications. Words are also fine enough for one scale
//! to serve a whole span, so the sums stay in their registers.

use std::ops::Range;

use super::decoder::{Decoder, Output, RUN_VECTORS};
use super::strip::{self, Step, Strip, StripProduct, Tile};
use crate::format::RUN_LEN;
use crate::packed::STEPS;
use crate::simd::{ROUNDER, Vector, WordProducts, Words};
use crate::{
    Encoding, Format, InputForm, Inputs, PANEL_ROWS, Panels, Products, Rows, SPAN_BLOCK, inline,
    unroll,
};

/// With two vectors of rows, the sums fill twelve of sixteen registers.
const TILE_TOKENS: usize = 6;
const FORM: InputForm = InputForm { encoding: Encoding::Words, tile_tokens: TILE_TOKENS };
const FEWEST_TOKENS: usize = 48;

const LARGEST_WEIGHT: f32 = 4080.0;
/// The largest word, less a margin for rounding.
const LARGEST_INPUT: f32 = 32_700.0;
/// The most that the magnitudes of a span's inputs add up to. Times a weight, it is under 2³¹.
const INPUT_TOTAL: f32 = 520_000.0;

/// A tier's products: in words where that pays, and otherwise `others`. A panel is two vectors.
pub struct ProductsInWords<S, P> {
    /// The token for its vectors.
    pub simd: S,
    /// Takes unsigned codes, floats, few tokens, and rows that are not whole blocks.
    pub others: P,
}

impl<S: WordProducts, P: Products> Products for ProductsInWords<S, P> {
    fn input_form(&self, format: Format, columns: usize, tokens: usize) -> InputForm {
        let suits = tokens >= FEWEST_TOKENS
            && columns.is_multiple_of(SPAN_BLOCK)
            && format.layout().is_some_and(|layout| layout.is_signed());
        if suits { FORM } else { self.others.input_form(format, columns, tokens) }
    }

    fn prepare(&self, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
        if form != FORM {
            return self.others.prepare(form, rows, prepared);
        }
        strip::prepare(form, rows, prepared, |token, inputs, tile| {
            (self.simd.enter(inline!(|| round(self.simd, token, inputs, tile))), 0)
        });
    }

    fn multiply(
        &self,
        weights: Panels<'_>,
        inputs: Inputs<'_>,
        out: &mut [f32],
        scratch: &mut [u8],
    ) {
        if inputs.form != FORM {
            return self.others.multiply(weights, inputs, out, scratch);
        }
        strip::multiply(
            (weights, PANEL_ROWS),
            inputs,
            out,
            scratch,
            |panel, columns, strip, _| convert(self.simd, panel, columns, strip),
            |product, _| multiply(self.simd, product),
        );
    }

    fn pack_floats(&self, rows: Rows<'_>, panel: &mut [f32]) {
        self.others.pack_floats(rows, panel);
    }
}

/// Writes one token's words among its tile's, where tokens take turns with a block each. It gives
/// their scale, which is NaN if an input is.
#[inline(always)]
fn round<S: Words>(simd: S, token: usize, inputs: &[f32], tile: &mut [u8]) -> f32 {
    let (mut largest, mut total) = (Vector::splat(simd, 0.0), Vector::splat(simd, 0.0));
    for lanes in inputs.chunks_exact(S::LANES) {
        let magnitudes = Vector::read(simd, lanes, 0.0).abs();
        (largest, total) = (magnitudes.at_least(largest), total + magnitudes);
    }
    let (least, scale) =
        (simd.largest_lane(largest.raw) / LARGEST_INPUT, total.sum() / INPUT_TOTAL);
    let scale = if least > scale { least } else { scale };
    let factor = (1.0 / scale).min(f32::MAX);

    let tile = bytemuck::cast_slice_mut::<u8, [[u16; SPAN_BLOCK]; TILE_TOKENS]>(tile);
    for (inputs, tile) in inputs.as_chunks::<SPAN_BLOCK>().0.iter().zip(tile) {
        let mut words = [0; SPAN_BLOCK];
        for (word, input) in words.iter_mut().zip(inputs) {
            *word = (input * factor + ROUNDER).to_bits() as u16;
        }
        // As in the weights, a step's even columns come before its odd ones.
        tile[token] = bytemuck::cast(
            bytemuck::cast::<_, [u64; SPAN_BLOCK / 4]>(words).map(swap_middle_words),
        );
    }
    scale
}

/// A shuffle would do, but this is the form that LLVM vectorises.
#[inline(always)]
fn swap_middle_words(four: u64) -> u64 {
    let difference = (four ^ four >> 16) & 0xFFFF_0000;
    four ^ difference ^ difference << 16
}

fn convert<S: Words>(simd: S, panel: Panels<'_>, columns: Range<usize>, strip: &mut Strip) {
    for row in (0..PANEL_ROWS).step_by(S::LANES) {
        let (runs, steps) = (columns.start / RUN_LEN..columns.end / RUN_LEN, &mut strip.steps);
        let unit = Decoder { simd, panel, runs, row, out: StripRows { steps, row } }.run();
        simd.enter(inline!(|| unit.write(&mut strip.scales[row..])));
    }
}

/// A vector of a strip's rows.
struct StripRows<'a> {
    steps: &'a mut [Step],
    row: usize,
}

impl<S: Words> Output<S> for StripRows<'_> {
    const LARGEST_WORD: f32 = LARGEST_WEIGHT;

    #[inline(always)]
    fn write(&mut self, simd: S, run: usize, words: [S::Ints; RUN_VECTORS]) {
        let halves =
            self.steps[run * STEPS..][..STEPS].as_flattened_mut().as_chunks_mut::<PANEL_ROWS>().0;
        for (half, words) in halves.iter_mut().zip(words) {
            let rows = bytemuck::cast_slice_mut(&mut half[self.row..][..S::LANES]);
            Vector { simd, raw: simd.with_bits(words) }.write(rows);
        }
    }
}

fn multiply<S: WordProducts>(simd: S, product: StripProduct<'_>) {
    const { assert!(2 * S::LANES == PANEL_ROWS) };
    const PAIRS: usize = SPAN_BLOCK / 2;
    let tile_bytes = product.tile_bytes;
    let sums = inline!(|steps: &[Step], _, tile: &Tile<'_, TILE_TOKENS>| {
        let mut sums = [[simd.splat_int(0); 2]; TILE_TOKENS];
        let blocks = tile.values.as_chunks::<PAIRS>().0.as_chunks::<TILE_TOKENS>().0;
        for (steps, inputs) in steps.as_chunks::<{ PAIRS / 2 }>().0.iter().zip(blocks) {
            let next_tile = inputs.as_ptr().wrapping_byte_add(tile_bytes).cast::<u8>();
            for (step, rows) in steps.iter().enumerate() {
                simd.prefetch_near(next_tile.wrapping_add(step * 8 * TILE_TOKENS));
                unroll!(for odd in [0, 1] {
                    // SAFETY: each half of a step is two vectors.
                    let weights = unsafe {
                        let at = rows.as_ptr().add(odd * PANEL_ROWS);
                        [simd.load_ints(at), simd.load_ints(at.add(S::LANES))]
                    };
                    for (sums, inputs) in sums.iter_mut().zip(inputs) {
                        let pair = simd.splat_int(inputs[2 * step + odd]);
                        for (sum, weights) in sums.iter_mut().zip(weights) {
                            let added = simd.add_word_products(*sum, weights, pair);
                            *sum = simd.bits(simd.pin(simd.with_bits(added)));
                        }
                    }
                });
            }
        }
        sums
    });
    simd.enter(inline!(|| product.sum_in_registers(simd, sums)));
}
