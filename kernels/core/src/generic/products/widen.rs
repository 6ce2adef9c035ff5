//! Widening packed weights to f32, with their scales and mins applied.
//!
//! SME is fast only while its sums stay in the ZA registers, so it cannot stop to apply a scale
//! after every group. Widened weights have no scales left to apply, whatever their format.

use super::tile::decode;
use crate::format::{Block, RUN_LEN, Table, Visitor};
use crate::packed::{Codes, Packing, Scales};
use crate::simd::Simd;
use crate::{Format, PANEL_ROWS, Panels, inline, unroll};

/// What widening needs beyond [`Simd`].
pub trait Widen: Simd {
    /// Takes the same amount from every byte.
    fn subtract_bytes(self, bytes: Self::Ints, amount: i8) -> Self::Ints;

    /// One of each lane's four signed bytes, as a float.
    fn byte_to_float(self, bytes: Self::Ints, byte: usize) -> Self::Floats;
}

/// Writes each column of one panel into a column of `out`, from `first_row` on.
///
/// Any whole blocks of a panel are themselves a panel, so this serves for a strip too.
pub fn widen<S: Widen, const ROWS: usize>(
    simd: S,
    panel: Panels<'_>,
    out: &mut [[f32; ROWS]],
    first_row: usize,
) {
    assert!(panel.bytes.len() == panel.panel_bytes() && out.len() == panel.columns);
    assert!(panel.bytes.as_ptr().cast::<u32>().is_aligned() && first_row <= ROWS - PANEL_ROWS);
    let strip = Strip { simd, panel, out, first_row };
    // SAFETY: `floats` passes each closure the address of a vector of the panel's values.
    unsafe {
        match panel.format {
            Format::F32 => strip.floats(inline!(|at| simd.load(at))),
            Format::F16 => strip.floats(inline!(|at| simd.load_f16(at))),
            Format::BF16 => strip.floats(inline!(|at| simd.load_bf16(at))),
            format => format.visit(strip),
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

impl<S: Widen, const ROWS: usize> Visitor for Strip<'_, S, ROWS> {
    type Output = ();

    fn visit<P: Packing>(self, _: impl Fn(&[u8], &mut Block)) {
        self.quantised::<P>();
    }
}

impl<S: Widen, const ROWS: usize> Strip<'_, S, ROWS> {
    #[inline(always)]
    fn floats<X>(self, load: impl Fn(*const X) -> S::Floats) {
        let Self { simd, panel, out, first_row } = self;
        simd.enter(inline!(move || {
            for (from, to) in panel.bytes.chunks_exact(PANEL_ROWS * size_of::<X>()).zip(out) {
                let vector = |row: usize| from.as_ptr().cast::<X>().wrapping_add(row);
                for row in (0..PANEL_ROWS).step_by(S::LANES) {
                    // SAFETY: the column has room for a panel's rows from `first_row` on.
                    unsafe { simd.store(to.as_mut_ptr().add(first_row + row), load(vector(row))) };
                }
            }
        }));
    }

    #[inline(never)]
    fn quantised<P: Packing>(self) {
        let Self { simd, panel, out, first_row } = self;
        simd.enter(inline!(move || {
            let (layout, table) = (P::LAYOUT, panel.format.table());
            let blocks = panel.bytes.chunks_exact(layout.bytes());
            for (block, out) in blocks.zip(out.chunks_exact_mut(layout.columns())) {
                for (run, out) in out.as_chunks_mut::<RUN_LEN>().0.iter_mut().enumerate() {
                    for row in (0..PANEL_ROWS).step_by(S::LANES) {
                        let rows = BlockRows { simd, block: block.as_ptr(), table, row };
                        // SAFETY: the block is whole and aligned, and has this run and these rows.
                        // Each column has room for a panel's rows from `first_row` on.
                        unsafe {
                            let to = out.as_flattened_mut().as_mut_ptr().add(first_row + row);
                            rows.widen_run::<P>(run, to, ROWS);
                        }
                    }
                }
            }
        }));
    }
}

/// A vector of the rows of a packed block. Every method needs the whole block to be there.
struct BlockRows<'a, S> {
    simd: S,
    block: *const u8,
    table: &'a Table,
    row: usize,
}

impl<S: Widen> BlockRows<'_, S> {
    /// Writes a vector for each column of a run, `stride` values apart.
    #[inline(always)]
    unsafe fn widen_run<P: Packing>(&self, run: usize, to: *mut f32, stride: usize) {
        let (simd, layout) = (self.simd, P::LAYOUT);
        // SAFETY: the caller names a run of the block, and has room for its columns.
        unsafe {
            let lines = self.block.add(layout.codes_at() + run * layout.run_bytes() + 4 * self.row);
            let first_group = run * RUN_LEN / layout.group_len();
            let factors = [
                self.scale_and_min::<P>(first_group),
                self.scale_and_min::<P>(first_group + RUN_LEN / layout.group_len() - 1),
            ];
            let codes = inline!(|step| match decode::<S, P>(simd, lines, step, self.table) {
                codes if let Codes::Offset(offset) = layout.codes => {
                    simd.subtract_bytes(codes, offset)
                }
                codes => codes,
            });
            // Steps share lines, which would be read again after a store.
            let steps =
                [codes(0), codes(1), codes(2), codes(3), codes(4), codes(5), codes(6), codes(7)];
            unroll!(for step in [0, 1, 2, 3, 4, 5, 6, 7] {
                let (scale, min) = factors[step / 4];
                unroll!(for byte in [0, 1, 2, 3] {
                    let code = simd.byte_to_float(steps[step], byte);
                    let weight = if layout.has_mins() {
                        simd.mul_add(code, scale, min)
                    } else {
                        simd.mul(code, scale)
                    };
                    simd.store(to.add((4 * step + byte) * stride), weight);
                });
            });
        }
    }

    /// What multiplies a group's codes, and what is then added.
    #[inline(always)]
    unsafe fn scale_and_min<P: Packing>(&self, group: usize) -> (S::Floats, S::Floats) {
        let (simd, layout) = (self.simd, P::LAYOUT);
        // SAFETY: the caller names a group of the block, and each part is read only if it is there.
        unsafe {
            let halves = |offset: usize| self.block.add(offset).cast::<u16>().add(self.row);
            let for_group = inline!(|for_block, offset: usize| {
                if !layout.is_grouped() {
                    return for_block;
                }
                let bytes = self.block.add(offset + group * PANEL_ROWS + self.row);
                simd.mul(for_block, simd.convert(simd.load_i8(bytes.cast())))
            });
            let scale = match (layout.scales, layout.codes) {
                (Scales::Bf16, _) => simd.load_bf16(halves(0)),
                (Scales::Grouped { .. }, Codes::Table) => {
                    simd.mul(simd.load_f16(halves(0)), simd.splat(self.table.unit))
                }
                _ => simd.load_f16(halves(0)),
            };
            let min = if layout.has_mins() {
                for_group(simd.load_f16(halves(layout.mins_at())), layout.group_mins_at())
            } else {
                simd.splat(0.0)
            };
            (for_group(scale, layout.group_scales_at()), min)
        }
    }
}
