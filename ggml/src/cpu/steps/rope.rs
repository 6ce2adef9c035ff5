//! Positions, and rotary position embeddings (RoPE).

use std::f64::consts::TAU;

use siskin_kernels::{Binary, InOut, Operand, Pairing, Rotation, Unary};

use super::fill::Tiling;
use super::{Output, Port, Step, StepRunner};
use crate::Result;
use crate::ir::RopeAngles;

pub(crate) struct Positions {
    pub output: Output,
}

impl Step for Positions {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        run.fill(&self.output, Tiling::ANY, |block, tile, _| {
            let positions: &mut [u32] = bytemuck::cast_slice_mut(tile);
            for (row, position) in block.columns.clone().zip(positions) {
                let sequence = &context.sequences[context.sequence_at(row)];
                *position = (sequence.position + row - sequence.rows.start) as u32;
            }
        })
    }
}

/// Computes a row of cosines and sines for each position.
pub(crate) struct RopeTable {
    pub angles: RopeAngles,
    pub positions: Port,
    pub output: Output,
}

impl Step for RopeTable {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (vectors, positions) =
            (run.context.tier.vectors, run.context.matrix(self.positions).indices());
        let RopeAngles { turns, magnitude } = &self.angles;
        run.fill(&self.output, Tiling::WHOLE_ROWS.cost(4), |block, tile, _| {
            for (row, tile) in block.each_row(tile) {
                let (cos, sin) = tile.split_at_mut(turns.len());
                // Whole turns are dropped in f64, so that late positions are as exact as early ones.
                for (angle, turns) in sin.iter_mut().zip(turns) {
                    let turns = turns * f64::from(positions[row]);
                    *angle = ((turns - f64::from(turns as i32)) * TAU) as f32;
                }
                vectors.unary(Unary::Cos, InOut::new(sin, cos));
                vectors.unary(Unary::Sin, InOut::in_place(sin));
            }
            vectors.binary(Binary::Mul, InOut::in_place(tile), Operand::Scalar(*magnitude));
        })
    }
}

/// Rotates the heads of each token.
pub(crate) struct Rope {
    pub pairing: Pairing,
    pub head_size: usize,
    pub heads: Port,
    pub table: Port,
    pub output: Output,
}

impl Step for Rope {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let vectors = run.context.tier.vectors;
        let (heads, table) = (run.context.matrix(self.heads), run.context.matrix(self.table));
        run.fill(&self.output, Tiling::WHOLE_ROWS, |block, tile, _| {
            for (row, tile) in block.each_row(tile) {
                let (cos, sin) = table.row(row).split_at(table.columns / 2);
                let rotation = Rotation { pairing: self.pairing, cos, sin };
                vectors.rotate(InOut::new(heads.row(row), tile), self.head_size, rotation);
            }
        })
    }
}
