//! GEMM of float weights: a strip of two panels is widened to f32 in the scratch memory, and then
//! multiplied by every token in one entry to streaming mode.

use siskin_kernels::generic::products::count_panels;
use siskin_kernels::generic::products::floats::transpose;
use siskin_kernels::generic::products::widen::widen;
use siskin_kernels::{Encoding, InputForm, Inputs, PANEL_ROWS, Panels, Rows, SCRATCH_BYTES};

use super::kernel::{Kernel, SIDE, Strip};
use crate::neon::Neon;

/// The fewest tokens that go to the unit: one full tile.
pub(super) const FEWEST_TOKENS: usize = SIDE;

/// A tile is `[column][token]`, at the start of the room that its rows of floats would take.
pub(super) const FORM: InputForm = InputForm { encoding: Encoding::Transposed, tile_tokens: SIDE };

/// The most columns in a strip: all that fit, so that sums leave ZA as seldom as they can.
const STRIP_COLUMNS: usize = SCRATCH_BYTES / size_of::<[f32; SIDE]>();

pub(super) fn prepare(rows: Rows<'_>, prepared: &mut [u8]) {
    assert_eq!(FORM.bytes(rows.count(), rows.columns()), Some(prepared.len()));
    let stride = Encoding::float_stride(rows.columns());
    for first in (0..rows.count()).step_by(SIDE) {
        let (rows, tile) = (rows.window(first, SIDE), bytemuck::cast_slice_mut(prepared));
        let tile = &mut tile[first * stride..][..rows.count() * rows.columns()];
        transpose(Neon, rows, tile, rows.count());
    }
}

/// # Safety
/// The kernel is for floats, and the CPU runs it.
pub(super) unsafe fn multiply(
    kernel: Kernel,
    weights: Panels<'_>,
    inputs: Inputs<'_>,
    out: &mut [f32],
    scratch: &mut [u8],
) {
    assert_eq!(inputs.form, FORM);
    let rows = count_panels(weights, inputs, out) * PANEL_ROWS;
    if out.is_empty() {
        return;
    }
    let Panels { format, columns, .. } = weights;
    let panel_bytes = weights.panel_bytes();
    let bytes_of =
        |columns| format.panel_bytes(columns).expect("a strip is no larger than its panel");
    let widened: &mut [[f32; SIDE]] = bytemuck::cast_slice_mut(&mut scratch[..SCRATCH_BYTES]);
    // Equal strips, since a short last one would not repay its entry to streaming mode.
    let strip_columns = columns.div_ceil(columns.div_ceil(STRIP_COLUMNS));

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
                out: out[first_row..].as_mut_ptr().cast(),
                out_stride_bytes: rows * size_of::<f32>(),
            };
            // SAFETY: the caller vouches for the kernel, and `count_panels` has checked that the inputs
            // and the sums are as large as these tokens, columns and rows make them.
            unsafe { kernel(&strip) };
        }
    }
}
