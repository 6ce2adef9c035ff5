//! The `sme` and `sme2` tiers: GEMM for prefill, as sums of outer products of f32.
//!
//! A strip of two panels is widened to f32 in the scratch memory, and then multiplied by every
//! token in one entry to streaming mode. So one kernel serves every format, and inputs are not
//! rounded. For a few tokens the widening would cost more than it saves, so those go to the `i8mm`
//! tier, as does every other operation.

pub mod kernel;
mod widen;

use siskin_kernels::generic::products::count_panels;
use siskin_kernels::generic::products::floats::transpose;
use siskin_kernels::generic::products::widen::widen;
use siskin_kernels::{
    Encoding, Features, Format, InputForm, Inputs, PANEL_ROWS, Panels, Products, Rows,
    SCRATCH_BYTES, SmeSplit, Tier, TierEntry,
};

use self::kernel::{Kernel, SIDE, Strip};
use crate::i8mm;
use crate::neon::Neon;

/// The fewest tokens that go to the unit: one full tile.
const FEWEST_TOKENS: usize = SIDE;

/// The most columns in a strip: all that fit, so that sums leave ZA as seldom as they can.
const STRIP_COLUMNS: usize = SCRATCH_BYTES / size_of::<[f32; SIDE]>();

/// A tile is `[column][token]`, at the start of the room that its rows of floats would take.
const FORM: InputForm = InputForm { encoding: Encoding::Floats, tile_tokens: SIDE };

/// Products on the unit, with a kernel that the CPU is known to run.
struct OuterProducts(Kernel);

pub(crate) fn load_sme() -> Option<Tier> {
    load(&crate::SME, &OuterProducts(kernel::multiply_sme))
}

pub(crate) fn load_sme2() -> Option<Tier> {
    load(&crate::SME2, &OuterProducts(kernel::multiply_sme2))
}

fn load(candidate: &TierEntry, products: &'static OuterProducts) -> Option<Tier> {
    let tier = Tier { products, ..i8mm::load()? };
    Features::detect().contains(candidate.needs).then_some(tier)
}

impl OuterProducts {
    fn on_core(&self) -> &'static dyn Products {
        // SAFETY: both tiers need all that `i8mm` does.
        unsafe { i8mm::products() }
    }
}

impl Products for OuterProducts {
    fn input_form(&self, format: Format, tokens: usize) -> InputForm {
        if tokens < FEWEST_TOKENS { self.on_core().input_form(format, tokens) } else { FORM }
    }

    /// Owners of an M4 Pro report that one SME unit is as fast as 3.4 cores on a long prompt. With
    /// fewer tokens, more of its thread's time goes on widening. Float weights gain more, because
    /// the cores cannot use their 8-bit instructions for them.
    fn sme_split(&self, format: Format, tokens: usize) -> Option<SmeSplit> {
        let unit_speedup = (tokens / SIDE).min(3) * if format.is_float() { 3 } else { 1 };
        (tokens >= FEWEST_TOKENS).then(|| SmeSplit {
            core_form: self.on_core().input_form(format, tokens),
            unit_speedup,
        })
    }

    fn prepare(&self, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
        if form != FORM {
            return self.on_core().prepare(form, rows, prepared);
        }
        assert_eq!(form.bytes(rows.count(), rows.columns()), Some(prepared.len()));
        let stride = Encoding::float_stride(rows.columns());
        for first in (0..rows.count()).step_by(SIDE) {
            let (rows, tile) = (rows.window(first, SIDE), bytemuck::cast_slice_mut(prepared));
            let tile = &mut tile[first * stride..][..rows.count() * rows.columns()];
            transpose(Neon, rows, tile, rows.count());
        }
    }

    fn multiply(
        &self,
        weights: Panels<'_>,
        inputs: Inputs<'_>,
        out: &mut [f32],
        scratch: &mut [u8],
    ) {
        if inputs.form != FORM {
            return self.on_core().multiply(weights, inputs, out, scratch);
        }
        let rows = count_panels(weights, inputs, out) * PANEL_ROWS;
        if out.is_empty() {
            return;
        }
        let Panels { format, columns, .. } = weights;
        let panel_bytes = weights.panel_bytes();
        let bytes_of = |columns| format.panel_bytes(columns).expect("strips are whole blocks");
        let widened: &mut [[f32; SIDE]] = bytemuck::cast_slice_mut(&mut scratch[..SCRATCH_BYTES]);
        // Equal strips, since a short last one would not repay its entry to streaming mode.
        let strip_columns =
            columns.div_ceil(columns.div_ceil(STRIP_COLUMNS)).next_multiple_of(format.block_len());

        for (index, panels) in weights.bytes.chunks(SIDE / PANEL_ROWS * panel_bytes).enumerate() {
            let first_row = index * SIDE;
            for first_column in (0..columns).step_by(strip_columns) {
                let widened = &mut widened[..strip_columns.min(columns - first_column)];
                for (place, panel) in panels.chunks(panel_bytes).enumerate() {
                    let bytes = &panel[bytes_of(first_column)..][..bytes_of(widened.len())];
                    let strip = Panels { format, columns: widened.len(), bytes };
                    widen(Neon, strip, widened, place * PANEL_ROWS);
                }
                let strip = Strip {
                    weights: widened.as_ptr().cast(),
                    rows: SIDE.min(rows - first_row),
                    inputs: inputs.bytes.as_ptr().cast(),
                    tokens: inputs.tokens,
                    first_column,
                    columns: widened.len(),
                    tile_bytes: SIDE * Encoding::float_stride(columns) * size_of::<f32>(),
                    out: out[first_row..].as_mut_ptr(),
                    out_stride_bytes: rows * size_of::<f32>(),
                };
                // SAFETY: the CPU runs this kernel, and `count_panels` has checked that the inputs
                // and the sums are as large as these tokens, columns and rows make them.
                unsafe { self.0(&strip) };
            }
        }
    }

    fn pack_floats(&self, rows: Rows<'_>, panel: &mut [f32]) {
        self.on_core().pack_floats(rows, panel);
    }
}
