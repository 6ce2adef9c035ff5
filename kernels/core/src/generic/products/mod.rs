//! Matrix products (GEMM and GEMV), for every weight format.

mod block_rows;
mod decoder;
pub mod floats;
mod prepare;
mod quantised;
pub mod rotated;
pub mod strip;
mod tile;
pub mod widen;
pub mod words;

use super::Generic;
use crate::simd::{Dot, Simd};
use crate::{Encoding, Format, InputForm, Inputs, PANEL_ROWS, Panels, Products, Rows, Terms};

impl<D: Dot> Products for Generic<D> {
    fn input_form(&self, format: Format, _columns: usize, _tokens: usize) -> InputForm {
        let tile_tokens =
            if format.is_float() { D::Simd::FLOAT_TILE_TOKENS } else { D::TILE_TOKENS };
        let mut encoding = Encoding::of(format);
        if let Encoding::Bytes { terms: terms @ Terms::None, .. } = &mut encoding
            && D::UNSIGNED_CODES
        {
            *terms = Terms::Starts(i8::MIN);
        }
        InputForm { encoding, tile_tokens }
    }

    fn prepare(&self, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
        assert_eq!(form.bytes(rows.count(), rows.columns()), Some(prepared.len()));
        match form.encoding {
            Encoding::Floats => floats::prepare(rows, prepared),
            _ => prepare::quantise(self.0, form, rows, prepared),
        }
    }

    fn multiply(
        &self,
        weights: Panels<'_>,
        inputs: Inputs<'_>,
        out: &mut [f32],
        scratch: &mut [u8],
    ) {
        assert_eq!(inputs.form, self.input_form(weights.format, weights.columns, inputs.tokens));
        if weights.format.is_float() {
            floats::multiply(Generic(self.0.simd()), weights, inputs, out, scratch);
        } else {
            quantised::multiply(self.0, weights, inputs, out, scratch);
        }
    }

    fn pack_floats(&self, rows: Rows<'_>, panel: &mut [f32]) {
        floats::pack(self.0.simd(), rows, panel);
    }
}

/// Checks that the sizes of a product agree, and gives its number of panels.
pub fn count_panels(weights: Panels<'_>, inputs: Inputs<'_>, out: &[f32]) -> usize {
    let panels = weights.bytes.len() / weights.panel_bytes();
    assert_eq!(panels * weights.panel_bytes(), weights.bytes.len());
    assert_eq!(inputs.form.bytes(inputs.tokens, weights.columns), Some(inputs.bytes.len()));
    assert_eq!(inputs.tokens.checked_mul(panels * PANEL_ROWS), Some(out.len()));
    let aligned = |bytes: &[u8]| bytes.is_empty() || bytes.as_ptr().cast::<u32>().is_aligned();
    assert!(aligned(weights.bytes) && aligned(inputs.bytes));
    panels
}

/// Prefetches the next strip of weights, a part after each tile of the current strip.
///
/// Otherwise the first tile to read the new weights would stall on memory.
pub(super) struct Prefetcher {
    next: *const u8,
    lines_per_tile: usize,
}

impl Prefetcher {
    const LINE: usize = 64;

    pub fn new(start: *const u8, bytes: usize, tiles: usize) -> Self {
        // With few tiles the weights are one steady stream, which the hardware follows better.
        let lines_per_tile = if tiles < 4 { 0 } else { bytes.div_ceil(Self::LINE * tiles) };
        Self { next: start, lines_per_tile }
    }

    #[inline(always)]
    pub fn advance(&mut self, prefetch: impl Fn(*const u8)) {
        for _ in 0..self.lines_per_tile {
            prefetch(self.next);
            self.next = self.next.wrapping_add(Self::LINE);
        }
    }
}
