//! The outer loops of a quantised product.
//!
//! A few tokens (GEMV, as in decode) are limited by memory bandwidth: each panel is read once, and
//! unpacked in registers. Many tokens (GEMM, as in prefill) are limited by arithmetic: a strip of a
//! panel or two that fits the first-level cache is unpacked once, to one byte for each code, and
//! then multiplied by every tile of tokens. Both ways add the same numbers in the same order.

use std::marker::PhantomData;

use super::tile::{Tile, decode, for_tier, worth_expanding};
use super::{Prefetcher, count_panels};
use crate::format::{Block, RUN_LEN, Table, Visitor};
use crate::packed::{Packing, STEPS};
use crate::simd::{Dot, Simd};
use crate::{Inputs, PANEL_ROWS, Panels, QuantisedRun, inline, unroll};

pub(super) fn multiply<D: Dot>(
    dot: D,
    weights: Panels<'_>,
    inputs: Inputs<'_>,
    out: &mut [f32],
    scratch: &mut [u8],
) {
    let panels = count_panels(weights, inputs, out);
    let expanded = &mut scratch[..D::STRIP_PANELS * D::STRIP_COLUMNS * PANEL_ROWS];
    let expanded = bytemuck::cast_slice_mut(expanded);
    weights.format.visit(Product { dot, weights, panels, inputs, out, expanded });
}

/// A product whose sizes agree.
struct Product<'a, D> {
    dot: D,
    weights: Panels<'a>,
    panels: usize,
    inputs: Inputs<'a>,
    out: &'a mut [f32],
    expanded: &'a mut [f32],
}

impl<D: Dot> Visitor for Product<'_, D> {
    type Output = ();

    fn visit<P: Packing>(self, _: impl Fn(&[u8], &mut Block)) {
        self.run::<P>();
    }
}

impl<D: Dot> Product<'_, D> {
    #[inline(never)]
    fn run<P: Packing>(self) {
        let Self { dot, weights, panels, inputs, out, expanded } = self;
        let (layout, table, tokens) = (P::LAYOUT, weights.format.table(), inputs.tokens);
        let (blocks, runs) = (weights.columns / layout.columns(), weights.columns / RUN_LEN);
        let (panel_bytes, out_stride) = (blocks * layout.bytes(), panels * PANEL_ROWS);
        let many = tokens >= D::EXPAND_FROM;
        let strips = if many { weights.columns.div_ceil(D::STRIP_COLUMNS) } else { 1 };
        let (strip_blocks, tiles) = (blocks.div_ceil(strips), tokens.div_ceil(D::TILE_TOKENS));
        let at_once = match tiles {
            _ if many => D::STRIP_PANELS,
            // A single tile reads each panel only once, so one call can take all the panels.
            1 => panels.max(1),
            _ => 1,
        };

        for (group, packed) in weights.bytes.chunks(at_once * panel_bytes).enumerate() {
            let (panel, panels) = (group * at_once, at_once.min(panels - group * at_once));
            let expands = many && worth_expanding::<D, P>() && panels == at_once;
            for block in (0..blocks).step_by(strip_blocks) {
                let (strip, len) =
                    (&packed[block * layout.bytes()..], strip_blocks.min(blocks - block));
                let strip_bytes = len * layout.bytes();
                if expands {
                    let parts = expanded.chunks_exact_mut(D::STRIP_COLUMNS * PANEL_ROWS / 4);
                    for (strip, lines) in strip.chunks(panel_bytes).zip(parts) {
                        let strip = &strip[..strip_bytes];
                        dot.with_features(inline!(|| expand::<D, P>(dot, strip, table, lines)));
                    }
                }
                let behind = if block + len < blocks { &strip[..strip_bytes] } else { packed };
                let mut prefetcher = Prefetcher::new(behind.as_ptr_range().end, strip_bytes, tiles);
                for first in (0..tokens).step_by(D::TILE_TOKENS) {
                    let count = D::TILE_TOKENS.min(tokens - first);
                    let runs_before = first * runs + block * layout.runs * count;
                    let tile = Tile::<D, P> {
                        dot,
                        weights: strip,
                        blocks: len,
                        panels,
                        panel_bytes,
                        table,
                        expanded: (expands && count == D::TILE_TOKENS).then_some(expanded),
                        is_shared: many,
                        inputs: &inputs.bytes[runs_before * size_of::<QuantisedRun<1>>()..],
                        out: &mut out[first * out_stride + panel * PANEL_ROWS..],
                        out_stride,
                        adds: block > 0,
                        packing: PhantomData,
                    };
                    dot.tile(count, tile);
                    prefetcher.advance(|at| {
                        for panel in 0..D::STRIP_PANELS {
                            dot.simd().prefetch(at.wrapping_add(panel * panel_bytes));
                        }
                    });
                }
            }
        }
    }
}

/// Decodes a strip into a line for each step.
#[inline(always)]
fn expand<D: Dot, P: Packing>(dot: D, strip: &[u8], table: &Table, expanded: &mut [f32]) {
    let (simd, layout) = (dot.simd(), P::LAYOUT);
    let mut lines = expanded.chunks_exact_mut(STEPS * PANEL_ROWS);
    for block in strip.chunks_exact(layout.bytes()) {
        for run in block[layout.codes_at()..].chunks_exact(layout.run_bytes()) {
            let lines = lines.next().expect("a strip fits its buffer");
            for row in (0..PANEL_ROWS).step_by(D::Simd::LANES) {
                // SAFETY: `run` is a whole run, and each line has room for a vector from `row`.
                unsafe {
                    let (from, to) = (run.as_ptr().add(4 * row), lines.as_mut_ptr().add(row));
                    let codes = inline!(|step| for_tier::<D, P>(
                        dot,
                        decode::<D::Simd, P>(simd, from, step, table)
                    ));
                    unroll!(for step in [0, 4, 2, 6] {
                        let [first, second] = dot.arrange([codes(step), codes(step + 1)]);
                        simd.store(to.add(step * PANEL_ROWS), simd.with_bits(first));
                        simd.store(to.add((step + 1) * PANEL_ROWS), simd.with_bits(second));
                    });
                }
            }
        }
    }
}
