//! Widening float weights to f32, once for many tokens.

use crate::simd::Simd;
use crate::{Format, PANEL_ROWS, Panels, inline};

/// Writes each column of one panel of floats into a column of `out`, from `first_row` on.
///
/// Any columns of such a panel are themselves a panel, so this serves for a strip too.
pub fn widen<S: Simd, const ROWS: usize>(
    simd: S,
    panel: Panels<'_>,
    out: &mut [[f32; ROWS]],
    first_row: usize,
) {
    assert!(panel.bytes.len() == panel.panel_bytes() && out.len() == panel.columns);
    assert!(panel.bytes.as_ptr().cast::<u32>().is_aligned() && first_row <= ROWS - PANEL_ROWS);
    let strip = Strip { simd, panel, out, first_row };
    // SAFETY: `copy` passes each closure the address of a vector of the panel's values.
    unsafe {
        match panel.format {
            Format::F32 => strip.copy(inline!(|at, _| simd.load(at))),
            Format::F16 => strip.copy(inline!(|at, odd| simd.load_f16_of_two(at, odd))),
            Format::BF16 => strip.copy(inline!(|at, _| simd.load_bf16(at))),
            format => unreachable!("{format:?} is quantised"),
        }
    }
}

/// A panel, and a place for it whose sizes agree.
struct Strip<'a, S, const ROWS: usize> {
    simd: S,
    panel: Panels<'a>,
    out: &'a mut [[f32; ROWS]],
    first_row: usize,
}

impl<S: Simd, const ROWS: usize> Strip<'_, S, ROWS> {
    #[inline(always)]
    fn copy<X>(self, load: impl Fn(*const X, bool) -> S::Floats) {
        let Self { simd, panel, out, first_row } = self;
        simd.enter(inline!(move || {
            for (from, to) in panel.bytes.chunks_exact(PANEL_ROWS * size_of::<X>()).zip(out) {
                let vector = |row: usize| from.as_ptr().cast::<X>().wrapping_add(row);
                for row in (0..PANEL_ROWS).step_by(S::LANES) {
                    let lanes = load(vector(row), row / S::LANES % 2 == 1);
                    // SAFETY: the column has room for a panel's rows from `first_row` on.
                    unsafe { simd.store(to.as_mut_ptr().add(first_row + row), lanes) };
                }
            }
        }));
    }
}
