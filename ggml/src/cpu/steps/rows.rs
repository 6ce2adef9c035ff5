//! Steps that need a whole row at once: norms, softmax and running sums.

use siskin_kernels::InOut;

use super::fill::Tiling;
use super::{Block, Output, Port, Step, StepContext, StepRunner};
use crate::Result;
use crate::ir::Norm;

/// A norm, which a product may run itself as it prepares its inputs.
pub(crate) struct Normaliser {
    pub norm: Norm,
    pub source: Port,
    pub gain: Option<Port>,
}

impl Normaliser {
    /// Fills the tile of a block of whole rows.
    pub(super) fn compute(&self, context: &StepContext<'_>, block: &Block, tile: &mut [f32]) {
        let (vectors, source) = (context.tier.vectors, context.matrix(self.source));
        for (row, tile) in block.each_row(tile) {
            let values = InOut::new(source.row(row), tile);
            let gain = self.gain.map(|gain| context.matrix(gain).row(row));
            if self.norm.centred {
                vectors.layer_norm(values, self.norm.epsilon, gain);
            } else {
                vectors.rms_norm(values, self.norm.epsilon, gain);
            }
        }
    }
}

pub(crate) struct Normalise {
    pub normaliser: Normaliser,
    pub output: Output,
}

impl Step for Normalise {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        run.fill(&self.output, Tiling::WHOLE_ROWS, |block, tile, _| {
            self.normaliser.compute(context, block, tile);
        })
    }
}

pub(crate) struct CumulativeSum {
    pub source: Port,
    pub output: Output,
}

impl Step for CumulativeSum {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let source = run.context.matrix(self.source);
        run.fill(&self.output, Tiling::WHOLE_ROWS.cost(4), |block, tile, _| {
            for (row, tile) in block.each_row(tile) {
                // Each sum waits for the one before, so f64 is as fast as f32.
                let mut total = 0.0;
                for (sum, &value) in tile.iter_mut().zip(source.row(row)) {
                    total += f64::from(value);
                    *sum = total as f32;
                }
            }
        })
    }
}

pub(crate) struct Softmax {
    pub source: Port,
    pub output: Output,
}

impl Step for Softmax {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (vectors, source) = (run.context.tier.vectors, run.context.matrix(self.source));
        run.fill(&self.output, Tiling::WHOLE_ROWS.cost(2), |block, tile, _| {
            for (row, tile) in block.each_row(tile) {
                vectors.softmax(InOut::new(source.row(row), tile));
            }
        })
    }
}
