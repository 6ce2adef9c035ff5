//! Steps that turn each row into one as long: norms and softmax.

use siskin_kernels::InOut;

use super::fill::Tiling;
use super::{Block, Output, Port, Run, Scene, Step};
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
    pub(super) fn compute(&self, scene: &Scene<'_>, block: &Block, tile: &mut [f32]) {
        let (vectors, source) = (scene.tier.vectors, scene.matrix(self.source));
        for (row, tile) in block.each_row(tile) {
            let values = InOut::new(source.row(row), tile);
            let gain = self.gain.map(|gain| scene.matrix(gain).row(row));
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
    fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let scene = run.scene;
        run.fill(&self.output, Tiling::WHOLE_ROWS, |block, tile, _| {
            self.normaliser.compute(scene, block, tile);
        })
    }
}

pub(crate) struct Softmax {
    pub source: Port,
    pub output: Output,
}

impl Step for Softmax {
    fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let (vectors, source) = (run.scene.tier.vectors, run.scene.matrix(self.source));
        run.fill(&self.output, Tiling::WHOLE_ROWS.cost(2), |block, tile, _| {
            for (row, tile) in block.each_row(tile) {
                vectors.softmax(InOut::new(source.row(row), tile));
            }
        })
    }
}
