//! Attention that weights a page's values in half precision: eight multiply-adds an instruction,
//! and nothing to convert. Every chip so far that has the dot product has this too.
//!
//! A sum in f16 covers one page, and then joins the total in f32. Scores stay in f32 throughout,
//! since the softmax turns their absolute error into a relative one.

use std::arch::aarch64::*;
use std::arch::asm;

use siskin_kernels::generic::products::floats::{FloatTile, FloatTiles};
use siskin_kernels::generic::{Generic, attention};
use siskin_kernels::packed::LINE_BYTES;
use siskin_kernels::simd::{Simd, Vector};
use siskin_kernels::{
    Attention, AttentionOutput, Features, Format, Head, PAGE_TOKENS, PANEL_ROWS, Precision,
    Queries, inline, unroll,
};

use crate::neon::{Neon, array};

/// The number of f16 in a vector.
const HALVES: usize = 8;
const FLOATS: Generic<Neon> = Generic(Neon);

/// The proof that the CPU has arithmetic in half precision.
#[derive(Clone, Copy)]
struct Fp16(());

/// The fastest attention that this CPU runs.
pub(crate) fn attention() -> &'static dyn Attention {
    if Features::detect().contains(Features::FP16) { &Fp16(()) } else { &FLOATS }
}

impl Attention for Fp16 {
    fn store(&self, head: Head, page: &mut [u8], slot: usize, key: &[f32], value: &[f32]) {
        FLOATS.store(head, page, slot, key, value);
    }

    fn attend<'p>(
        &self,
        head: Head,
        queries: Queries<'_>,
        pages: &dyn Fn(usize) -> &'p [u8],
        out: AttentionOutput<'_>,
        scratch: &mut [u8],
    ) {
        FLOATS.attend(head, queries, pages, out, scratch);
    }

    fn attend_rounded<'p>(
        &self,
        head: Head,
        queries: Queries<'_>,
        pages: &dyn Fn(usize) -> &'p [u8],
        out: AttentionOutput<'_>,
        scratch: &mut [u8],
    ) {
        if head.values != Precision::Half {
            return self.attend(head, queries, pages, out, scratch);
        }
        let AttentionOutput { values, log_weights } = out;
        let all = AttentionOutput { values, log_weights };
        attention::attend(FLOATS, Some(&|tile| self.add(tile)), head, queries, pages, all, scratch);

        // Weights are at most 1, so a sum overflows only if values pass 1,000. Such a query is
        // done again in f32.
        for (row, values) in values.chunks_exact_mut(head.size).enumerate() {
            if !values.iter().fold(true, |finite, value| finite & value.is_finite()) {
                let (rows, visible) = (&queries.rows[row..=row], &queries.visible[row..=row]);
                let out = AttentionOutput { values, log_weights: &mut log_weights[row..=row] };
                self.attend(head, Queries { rows, visible, ..queries }, pages, out, scratch);
            }
        }
    }
}

impl Fp16 {
    /// Adds to `out` the product of some queries' weights and a page's values.
    fn add(self, tile: FloatTile<'_>) {
        tile.check();
        assert!(tile.format == Format::F16 && tile.adds);
        // SAFETY: the token proves this feature, and the tile has passed its check.
        unsafe {
            match tile.inputs.count() {
                1 => add_tile::<1>(tile),
                2 => add_tile::<2>(tile),
                3 => add_tile::<3>(tile),
                4 => add_tile::<4>(tile),
                _ => add_tile::<{ Generic::<Neon>::TOKENS }>(tile),
            }
        }
    }
}

/// # Safety
/// The tile has passed its check.
#[target_feature(enable = "fp16")]
unsafe fn add_tile<const T: usize>(mut tile: FloatTile<'_>) {
    assert!(tile.inputs.count() == T && tile.inputs.columns() <= PAGE_TOKENS);
    let mut weights = [[0; PAGE_TOKENS]; T];
    for (query, halves) in weights.iter_mut().enumerate() {
        let row = tile.inputs.row(query);
        let mut narrow = inline!(|at: usize, floats: &[f32]| {
            let halves = halves[at..][..Neon::LANES].as_mut_ptr();
            // SAFETY: the slice is a vector long.
            unsafe { Neon.store_f16(halves, Vector::read(Neon, floats, 0.0).raw) };
        });
        match row.first_chunk::<PAGE_TOKENS>() {
            Some(row) => (0..PAGE_TOKENS).step_by(4).for_each(|at| narrow(at, &row[at..])),
            None => (0..row.len()).step_by(4).for_each(|at| narrow(at, &row[at..])),
        }
    }
    let pairs = tile.panels / 2 * 2;
    // SAFETY: the tile has these panels.
    unsafe {
        for panel in (0..pairs).step_by(2) {
            add_panels::<T, 2>(&mut tile, &weights, panel);
        }
        if pairs < tile.panels {
            add_panels::<T, 1>(&mut tile, &weights, pairs);
        }
    }
}

/// # Safety
/// The CPU has the feature, and the tile has passed its check and has `P` panels from `first` on.
#[inline(always)]
unsafe fn add_panels<const T: usize, const P: usize>(
    tile: &mut FloatTile<'_>,
    weights: &[[u16; PAGE_TOKENS]; T],
    first: usize,
) {
    const COLUMN_BYTES: usize = 2 * PANEL_ROWS;
    let slots = tile.inputs.columns();
    // SAFETY: the check covers each slot of these panels, and their sums for each query.
    unsafe {
        let start = tile.weights.as_ptr().add(first * tile.panel_stride);
        let values = inline!(|slot: usize, panel: usize| {
            let at = start.add(panel * tile.panel_stride + slot * COLUMN_BYTES).cast::<u16>();
            [vld1q_u16(at), vld1q_u16(at.add(HALVES))]
        });
        let mut sums = [[[vdupq_n_u16(0); 2]; P]; T];
        let mut add = inline!(|panel: usize, values: [_; 2], weights: [_; T], lane: usize| {
            for (sums, weights) in sums.iter_mut().zip(weights) {
                for (sum, values) in sums[panel].iter_mut().zip(values) {
                    *sum = fmla(*sum, values, weights, lane);
                }
            }
        });

        for slot in (0..slots / HALVES).map(|eight| eight * HALVES) {
            if let Some(next) = tile.next.filter(|_| T < Generic::<Neon>::TOKENS) {
                let fetched = (first * slots + P * slot) * COLUMN_BYTES / 2;
                let lines = P * HALVES * COLUMN_BYTES / 2 / LINE_BYTES;
                Neon.prefetch_lines(next[0].wrapping_add(fetched), lines);
                Neon.prefetch_lines(next[1].wrapping_add(fetched), lines);
            }
            let eights = array(inline!(|t: usize| vld1q_u16(weights[t].as_ptr().add(slot))));
            // As in `pipeline`, each load is a step ahead of its use.
            let mut next = values(slot, 0);
            unroll!(for lane in [0, 1, 2, 3, 4, 5, 6, 7] {
                for panel in 0..P {
                    let after = (lane * P + panel + 1).min(HALVES * P - 1);
                    let own = std::mem::replace(&mut next, values(slot + after / P, after % P));
                    add(panel, own, eights, lane);
                }
            });
        }
        for slot in slots / HALVES * HALVES..slots {
            for panel in 0..P {
                let weights = array(inline!(|t: usize| vdupq_n_u16(weights[t][slot])));
                add(panel, values(slot, panel), weights, 0);
            }
        }

        for (query, sums) in sums.iter().enumerate() {
            let out = tile.out.as_mut_ptr().add(query * tile.out_stride + first * PANEL_ROWS);
            for (index, &halves) in sums.as_flattened().iter().enumerate() {
                for (part, sum) in Neon.widen_halves(halves).into_iter().enumerate() {
                    let at = out.add(index * HALVES + part * Neon::LANES);
                    Neon.store(at, Neon.add(Neon.load(at), sum));
                }
            }
        }
    }
}

/// `vfmaq_laneq_f16`, as assembly so that LLVM does not reorder it.
#[inline]
#[target_feature(enable = "fp16")]
fn fmla(mut sums: uint16x8_t, values: uint16x8_t, weights: uint16x8_t, lane: usize) -> uint16x8_t {
    macro_rules! by_lane {
        ($($lane:literal),*) => {
            match lane {
                // SAFETY: the instruction touches only its registers.
                $($lane => unsafe {
                    asm!(
                        concat!("fmla {0:v}.8h, {1:v}.8h, {2:v}.h[", $lane, "]"),
                        inout(vreg) sums, in(vreg) values, in(vreg_low16) weights,
                        options(nomem, nostack, preserves_flags),
                    )
                },)*
                _ => unreachable!(),
            }
        };
    }
    by_lane!(0, 1, 2, 3, 4, 5, 6, 7);
    sums
}
