//! The steps that the generic attention driver needs beside float tiles.

use siskin_kernels::generic::attention::{AttentionSteps, OnlineSoftmax};
use siskin_kernels::{Binary, InOut, Operand, PAGE_TOKENS, PANEL_ROWS, Vectors};

use crate::Armv7;
use crate::asm::{UNUSED, kernel, tier_kernel};

impl AttentionSteps for Armv7 {
    fn scale(self, values: InOut<'_>, factor: f32) {
        self.binary(Binary::Mul, values, Operand::Scalar(factor));
    }

    fn narrow(self, values: &[f32; PANEL_ROWS]) -> [u16; PANEL_ROWS] {
        let (kernel, mut halves) = (tier_kernel!(self, "narrow"), [0; PANEL_ROWS]);
        // SAFETY: both arrays have this many vectors of four.
        unsafe { kernel.call(&mut halves, (values, UNUSED), PANEL_ROWS / 4, UNUSED) };
        halves
    }

    fn weigh(
        self,
        scores: &mut [[f32; PAGE_TOKENS]],
        running: &mut [OnlineSoftmax],
        sums: &mut [f32],
    ) {
        let sums = sums.chunks_exact_mut(sums.len() / scores.len());
        for ((scores, running), sums) in scores.iter_mut().zip(running).zip(sums) {
            let top = self.max(scores);
            if top > running.top {
                let shrink = (running.top - top).exp2();
                self.scale(InOut::in_place(sums), shrink);
                *running = OnlineSoftmax { top, total: running.total * shrink };
            }
            self.map(kernel!("exp2_below"), InOut::in_place(scores), [running.top, 0.0]);
            running.total += self.sum(scores);
        }
    }
}
