//! Reading the codes and scales of a packed block, for a vector of its rows.

use super::tile::decode;
use crate::format::{RUN_LEN, Table};
use crate::packed::{Codes, Packing, Scales};
use crate::simd::{Simd, Vector};
use crate::{PANEL_ROWS, inline};

/// Every method needs the whole block to be there and aligned, and a run that the block has.
pub(super) struct BlockRows<'a, S> {
    pub simd: S,
    pub block: *const u8,
    pub table: &'a Table,
    /// The first of the rows, in the panel.
    pub row: usize,
}

impl<S: Simd> BlockRows<'_, S> {
    /// One step's codes, a byte each.
    #[inline(always)]
    pub unsafe fn codes<P: Packing>(&self, run: usize, step: usize) -> S::Ints {
        let offset = P::LAYOUT.codes_at() + run * P::LAYOUT.run_bytes() + 4 * self.row;
        // SAFETY: the caller names a run of the block.
        unsafe { decode::<S, P>(self.simd, self.block.add(offset), step, self.table) }
    }

    /// What multiplies the codes of a run's first or second group, and what is then added.
    #[inline(always)]
    pub unsafe fn scale_and_min<P: Packing>(
        &self,
        run: usize,
        half: usize,
    ) -> (Vector<S>, Vector<S>) {
        let (simd, layout) = (self.simd, P::LAYOUT);
        let group = run * RUN_LEN / layout.group_len() + half;
        // SAFETY: the caller names a group of the block, and each part is read only if it is there.
        unsafe {
            let halves = |offset: usize| self.block.add(offset).cast::<u16>().add(self.row);
            let for_group = inline!(|raw, offset: usize| {
                let for_block = Vector { simd, raw };
                if !layout.is_grouped() {
                    return for_block;
                }
                let bytes = self.block.add(offset + group * PANEL_ROWS + self.row);
                for_block * for_block.with(simd.convert(simd.load_i8(bytes.cast())))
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
                Vector::splat(simd, 0.0)
            };
            (for_group(scale, layout.group_scales_at()), min)
        }
    }
}
