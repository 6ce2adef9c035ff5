//! GEMM of F16 weights, with the inputs rounded to f16 too: an outer product then takes two columns.
//!
//! Each token is first scaled by a power of two, so that it neither overflows nor fades. The unit
//! rounds the sum of each two products to f32, and then adds that to the total. A thread that has
//! no unit does the very same on NEON, and so gives the same bits.

use std::arch::aarch64::*;

use siskin_kernels::generic::products::count_panels;
use siskin_kernels::generic::products::widen::widen;
use siskin_kernels::simd::{Simd, Vector};
use siskin_kernels::{
    Encoding, Format, InputForm, Inputs, PANEL_ROWS, Panels, Rows, SCRATCH_BYTES, inline,
};

use super::kernel::{Kernel, SIDE, Strip};
use crate::neon::{Neon, array};

/// A tile starts with `[pair of columns][token]`, in f16.
pub(super) const UNIT_FORM: InputForm = InputForm { encoding: Encoding::Halves, tile_tokens: SIDE };
/// A token is a row of f32, which have been rounded to f16.
pub(super) const CORE_FORM: InputForm = InputForm { encoding: Encoding::Halves, tile_tokens: 4 };

/// The most pairs of columns in a strip of the unit's: all that fit.
const UNIT_STRIP_PAIRS: usize = SCRATCH_BYTES / size_of::<[u32; SIDE]>();
/// A core's strip stays in the first-level cache.
const CORE_STRIP_COLUMNS: usize = 256;

pub(super) fn suits(format: Format, columns: usize) -> bool {
    format == Format::F16 && columns.is_multiple_of(Neon::LANES)
}

pub(super) fn prepare(form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
    assert_eq!(form.bytes(rows.count(), rows.columns()), Some(prepared.len()));
    let stride = Encoding::halves_stride(rows.columns());
    let prepared: &mut [f32] = bytemuck::cast_slice_mut(prepared);
    for (index, tile) in prepared.chunks_mut(form.tile_tokens * stride).enumerate() {
        let (rows, tokens) = (rows.window(index * form.tile_tokens, SIDE), tile.len() / stride);
        for token in 0..tokens {
            let scale = scale_of(rows.row(token));
            tile[scale_at(token, tokens, stride, form)] = scale;
            for (at, four) in rows.row(token).chunks_exact(Neon::LANES).enumerate() {
                let (scaled, mut halves) = (Vector::read(Neon, four, 0.0) * scale.recip(), [0; 4]);
                // SAFETY: the array is a vector long.
                let rounded = unsafe {
                    Neon.store_f16(halves.as_mut_ptr(), scaled.raw);
                    Neon.load_f16(halves.as_ptr())
                };
                if form == CORE_FORM {
                    scaled.with(rounded).write(&mut tile[token * stride + at * Neon::LANES..]);
                } else {
                    [tile[2 * at * tokens + token], tile[(2 * at + 1) * tokens + token]] =
                        bytemuck::cast(halves);
                }
            }
        }
    }
}

/// Where a token's scale is, in a tile of `tokens`: in the room that the values leave.
fn scale_at(token: usize, tokens: usize, stride: usize, form: InputForm) -> usize {
    if form == CORE_FORM { (token + 1) * stride - 1 } else { tokens * stride - 1 - token }
}

/// The power of two that leaves the largest value between 2¹⁴ and 2¹⁵.
fn scale_of(row: &[f32]) -> f32 {
    let exponent = row.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0) >> 23;
    f32::from_bits((exponent.clamp(15, 254) - 14) << 23)
}

/// # Safety
/// The kernel is for halves, and the CPU runs it.
pub(super) unsafe fn multiply(
    kernel: Kernel,
    weights: Panels<'_>,
    inputs: Inputs<'_>,
    out: &mut [f32],
    scratch: &mut [u8],
) {
    assert!(suits(weights.format, weights.columns));
    let rows = count_panels(weights, inputs, out) * PANEL_ROWS;
    if out.is_empty() {
        return;
    }
    if inputs.form == CORE_FORM {
        multiply_on_core(weights, inputs, out, scratch);
    } else {
        assert_eq!(inputs.form, UNIT_FORM);
        // SAFETY: the caller vouches for the kernel, and `count_panels` has checked the sizes.
        unsafe { multiply_on_unit(kernel, weights, inputs, out, scratch) };
    }

    let (form, stride) = (inputs.form, Encoding::halves_stride(weights.columns));
    let tiles = bytemuck::cast_slice::<u8, f32>(inputs.bytes).chunks(form.tile_tokens * stride);
    for (tile, out) in tiles.zip(out.chunks_mut(form.tile_tokens * rows)) {
        for (token, sums) in out.chunks_exact_mut(rows).enumerate() {
            let scale = tile[scale_at(token, tile.len() / stride, stride, form)];
            sums.iter_mut().for_each(|sum| *sum *= scale);
        }
    }
}

/// # Safety
/// As for [`multiply`], and the sizes agree.
unsafe fn multiply_on_unit(
    kernel: Kernel,
    weights: Panels<'_>,
    inputs: Inputs<'_>,
    out: &mut [f32],
    scratch: &mut [u8],
) {
    let (pairs, rows) = (weights.columns / 2, out.len() / inputs.tokens);
    let zipped: &mut [[u32; SIDE]] = bytemuck::cast_slice_mut(&mut scratch[..SCRATCH_BYTES]);
    let all: &[[[u16; PANEL_ROWS]; 2]] = bytemuck::cast_slice(weights.bytes);
    let strip_pairs = pairs.div_ceil(pairs.div_ceil(UNIT_STRIP_PAIRS));

    for (index, panels) in all.chunks(SIDE / PANEL_ROWS * pairs).enumerate() {
        for first in (0..pairs).step_by(strip_pairs) {
            let zipped = &mut zipped[..strip_pairs.min(pairs - first)];
            for (place, panel) in panels.chunks(pairs).enumerate() {
                for (lanes, [even, odd]) in zipped.iter_mut().zip(&panel[first..]) {
                    lanes.as_chunks_mut().0[place] = array::<_, PANEL_ROWS>(inline!(
                        |row: usize| u32::from(even[row]) | u32::from(odd[row]) << 16
                    ));
                }
            }
            let strip = Strip {
                weights: zipped.as_ptr().cast(),
                rows: SIDE.min(rows - index * SIDE),
                inputs: inputs.bytes.as_ptr().cast(),
                tokens: inputs.tokens,
                first_column: first,
                columns: zipped.len(),
                tile_bytes: SIDE * Encoding::halves_stride(weights.columns) * size_of::<f32>(),
                out: out[index * SIDE..].as_mut_ptr().cast(),
                out_stride_bytes: rows * size_of::<f32>(),
            };
            // SAFETY: the caller vouches for the kernel, the inputs and the sums.
            unsafe { kernel(&strip) };
        }
    }
}

fn multiply_on_core(weights: Panels<'_>, inputs: Inputs<'_>, out: &mut [f32], scratch: &mut [u8]) {
    const TOKENS: usize = CORE_FORM.tile_tokens;
    let (columns, rows) = (weights.columns, out.len() / inputs.tokens);
    let stride = Encoding::halves_stride(columns);
    let values = Rows::new(bytemuck::cast_slice(inputs.bytes), inputs.tokens, columns, stride);
    let widened: &mut [[f32; PANEL_ROWS]] = bytemuck::cast_slice_mut(&mut scratch[..SCRATCH_BYTES]);
    out.fill(0.0);

    for (panel, bytes) in weights.bytes.chunks(weights.panel_bytes()).enumerate() {
        for (strip, bytes) in bytes.chunks(CORE_STRIP_COLUMNS * 2 * PANEL_ROWS).enumerate() {
            let widened = &mut widened[..bytes.len() / (2 * PANEL_ROWS)];
            widen(Neon, Panels { columns: widened.len(), bytes, ..weights }, widened, 0);
            let values = values.column_window(strip * CORE_STRIP_COLUMNS, widened.len());
            for first in (0..inputs.tokens).step_by(TOKENS) {
                // A short tile repeats its last token.
                let token = |t: usize| (first + t).min(inputs.tokens - 1);
                let place = |t: usize| token(t) * rows + panel * PANEL_ROWS;
                let sums = array(|t| *out[place(t)..].first_chunk().expect("the row has a panel"));
                let sums = add_pairs::<TOKENS>(sums, widened, array(|t| values.row(token(t))));
                for (t, sums) in sums.iter().enumerate() {
                    out[place(t)..][..PANEL_ROWS].copy_from_slice(sums);
                }
            }
        }
    }
}

/// A product of two f16 is exact in f32, so each pair is rounded once, as on the unit.
#[inline(never)]
fn add_pairs<const T: usize>(
    sums: [[f32; PANEL_ROWS]; T],
    weights: &[[f32; PANEL_ROWS]],
    inputs: [&[f32]; T],
) -> [[f32; PANEL_ROWS]; T] {
    let vectors =
        inline!(|rows: &[f32; PANEL_ROWS]| array::<float32x4_t, 4>(inline!(|v: usize| {
            Vector::read(Neon, &rows[v * Neon::LANES..], 0.0).raw
        })));
    let mut totals = array::<_, T>(inline!(|t: usize| vectors(&sums[t])));
    let inputs = array::<_, T>(inline!(|t: usize| &inputs[t].as_chunks().0[..weights.len() / 2]));
    for (pair, [even, odd]) in weights.as_chunks().0.iter().enumerate() {
        let (even, odd) = (vectors(even), vectors(odd));
        for (totals, inputs) in totals.iter_mut().zip(inputs) {
            let [first, second]: [f32; 2] = inputs[pair];
            for (v, total) in totals.iter_mut().enumerate() {
                let product = Neon.mul(even[v], Neon.splat(first));
                *total = Neon.add(*total, Neon.mul_add(odd[v], Neon.splat(second), product));
            }
        }
    }
    let mut sums = sums;
    for (sums, totals) in sums.iter_mut().zip(totals) {
        for (lanes, raw) in sums.chunks_exact_mut(Neon::LANES).zip(totals) {
            Vector { simd: Neon, raw }.write(lanes);
        }
    }
    sums
}
