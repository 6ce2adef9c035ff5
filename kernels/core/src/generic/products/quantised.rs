//! The outer loops of a quantised product.
//!
//! A few tokens are bound by memory: each panel streams past once, and is decoded in registers.
//! Many tokens are bound by arithmetic: a strip of a panel that fits the first-level cache is
//! decoded once, to a byte a code, and then meets every tile of tokens. Both ways add the same
//! numbers in the same order.

use std::marker::PhantomData;

use super::tile::{Tile, decode, for_tier, worth_expanding};
use super::{Lookahead, count_panels};
use crate::format::{Block, RUN_LEN, Table, Visitor};
use crate::packed::{Packing, STEPS};
use crate::simd::{Dot, Simd};
use crate::{Inputs, PANEL_ROWS, Panels, QuantisedRun, inline, unroll};

/// The number of columns in a strip. Decoded, it takes 16 KB.
const STRIP_COLUMNS: usize = 1024;

pub(super) fn multiply<D: Dot>(
    dot: D,
    weights: Panels<'_>,
    inputs: Inputs<'_>,
    out: &mut [f32],
    scratch: &mut [u8],
) {
    let panels = count_panels(weights, inputs, out);
    let expanded = bytemuck::cast_slice_mut(&mut scratch[..STRIP_COLUMNS * PANEL_ROWS]);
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
        let expands = many && worth_expanding::<D, P>();
        let strips = if many { weights.columns.div_ceil(STRIP_COLUMNS) } else { 1 };
        let strip_blocks = blocks.div_ceil(strips);

        // One tile meets each panel once, so it takes them all in one call.
        let at_once = if tokens <= D::TILE_TOKENS && !many { panels.max(1) } else { 1 };

        for (panel, packed) in weights.bytes.chunks_exact(at_once * panel_bytes).enumerate() {
            for (index, strip) in packed.chunks(at_once * strip_blocks * layout.bytes()).enumerate()
            {
                if expands {
                    dot.with_features(inline!(|| expand::<D, P>(dot, strip, table, expanded)));
                }
                let tiles = tokens.div_ceil(D::TILE_TOKENS);
                let mut lookahead = Lookahead::new(strip.as_ptr_range().end, strip.len(), tiles);
                for first in (0..tokens).step_by(D::TILE_TOKENS) {
                    let count = D::TILE_TOKENS.min(tokens - first);
                    let runs_before = first * runs + index * strip_blocks * layout.runs * count;
                    let tile = Tile::<D, P> {
                        dot,
                        weights: strip,
                        blocks: strip_blocks.min(blocks - index * strip_blocks),
                        panels: at_once,
                        table,
                        expanded: (expands && count == D::TILE_TOKENS).then_some(expanded),
                        inputs: &inputs.bytes[runs_before * size_of::<QuantisedRun<1>>()..],
                        out: &mut out[first * out_stride + panel * PANEL_ROWS..],
                        out_stride,
                        adds: index > 0,
                        packing: PhantomData,
                    };
                    dot.tile(count, tile);
                    lookahead.advance(|at| dot.simd().prefetch(at));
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
