//! What attention needs of a tier, beside the tiles of a product.

use std::f32::consts::LOG2_E;

use crate::generic::Generic;
use crate::generic::products::floats::FloatTiles;
use crate::generic::vectors::sweep::{largest, map};
use crate::simd::{Simd, Vector};
use crate::{InOut, PAGE_TOKENS, PANEL_ROWS, Unary, Vectors, inline};

/// The state of one query's softmax, over the keys so far.
#[derive(Clone, Copy)]
pub struct OnlineSoftmax {
    /// The largest score.
    pub top: f32,
    /// `Σ 2^(score - top)`.
    pub total: f32,
}

/// What attention needs beside the tiles of a product.
pub trait AttentionSteps: FloatTiles + Vectors {
    /// Runs plain code where the compiler may use the tier's vectors for it.
    #[inline(always)]
    fn vectorise(self, work: impl FnOnce()) {
        work();
    }

    /// Writes or adds to `out` some rows of a page's tokens, each times its bf16 scale and `unit`.
    fn scale_rows(
        self,
        rows: &[f32],
        scales: &[u16; PAGE_TOKENS],
        unit: f32,
        out: &mut [f32],
        adds: bool,
    ) {
        self.vectorise(inline!(|| {
            let rows = rows.as_chunks::<PAGE_TOKENS>().0;
            for (row, out) in rows.iter().zip(out.as_chunks_mut::<PAGE_TOKENS>().0) {
                for ((value, scale), out) in row.iter().zip(scales).zip(out) {
                    let scaled = value * (f32::from_bits(u32::from(*scale) << 16) * unit);
                    *out = if adds { *out + scaled } else { scaled };
                }
            }
        }));
    }

    /// `out = in * factor`.
    fn scale(self, values: InOut<'_>, factor: f32);

    /// Turns the arguments of tanh into capped scores, in base 2.
    fn cap(self, scores: &mut [f32], cap: f32) {
        self.unary(Unary::Tanh, InOut::in_place(scores));
        self.scale(InOut::in_place(scores), cap * LOG2_E);
    }

    /// Rounds to f16, saturating.
    fn narrow(self, values: &[f32; PANEL_ROWS]) -> [u16; PANEL_ROWS];

    /// Turns each query's scores, where -∞ is a hidden key, into `2^(score - top)`. A new top also
    /// shrinks the query's total and its equal share of `sums` to match.
    fn weigh(
        self,
        scores: &mut [[f32; PAGE_TOKENS]],
        running: &mut [OnlineSoftmax],
        sums: &mut [f32],
    );
}

impl<S: Simd> AttentionSteps for Generic<S> {
    #[inline(always)]
    fn vectorise(self, work: impl FnOnce()) {
        self.0.enter(work);
    }

    fn scale(self, values: InOut<'_>, factor: f32) {
        self.0.enter(inline!(|| map(self.0, values, [], inline!(|x, _| x * factor))));
    }

    fn narrow(self, values: &[f32; PANEL_ROWS]) -> [u16; PANEL_ROWS] {
        let (simd, limit) = (self.0, half::f16::MAX.to_f32_const());
        let mut halves = [0; PANEL_ROWS];
        simd.enter(inline!(|| {
            for (lanes, halves) in
                values.chunks_exact(S::LANES).zip(halves.chunks_exact_mut(S::LANES))
            {
                let lanes = Vector::read(simd, lanes, 0.0).at_least(-limit).at_most(limit);
                // SAFETY: the chunk has room for a vector.
                unsafe { simd.store_f16(halves.as_mut_ptr(), lanes.raw) };
            }
        }));
        halves
    }

    fn weigh(
        self,
        scores: &mut [[f32; PAGE_TOKENS]],
        running: &mut [OnlineSoftmax],
        sums: &mut [f32],
    ) {
        let (simd, width) = (self.0, sums.len() / scores.len());
        simd.enter(inline!(|| {
            // Finding every top first lets the queries' long chains of work overlap.
            for (query, (scores, running)) in scores.iter().zip(&mut *running).enumerate() {
                let top = largest(simd, scores);
                if top > running.top {
                    let shrink = Vector::splat(simd, running.top - top).exp2_negative();
                    let sums = InOut::in_place(&mut sums[query * width..][..width]);
                    map(simd, sums, [], inline!(|x, _| x * shrink));
                    *running = OnlineSoftmax { top, total: running.total * shrink.to_array()[0] };
                }
            }
            for (scores, running) in scores.iter_mut().zip(running) {
                let mut total = Vector::splat(simd, 0.0);
                for lanes in scores.chunks_exact_mut(S::LANES) {
                    let weights = (Vector::read(simd, lanes, 0.0) - running.top).exp2_negative();
                    weights.write(lanes);
                    total = total + weights;
                }
                running.total += total.sum();
            }
        }));
    }
}
