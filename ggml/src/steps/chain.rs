//! Elementwise operations that follow one another on a tile.

use siskin_kernels::{Binary, InOut, Operand, Unary};

use super::fill::Tiling;
use super::{Block, Matrix, Output, Port, Run, Scene, Step};
use crate::Result;

/// An operand with narrower rows than this is gathered, to spare a call for each row.
const LEAST_WIDTH: usize = 32;

/// One operation on the values so far. `T` names another value.
#[derive(Clone, Copy)]
pub(crate) enum Stage<T> {
    Unary(Unary),
    Scalar(Binary, f32),
    With(Binary, T),
    /// With a second product, which the step computes beside the first.
    WithPartner(Binary),
}

pub(crate) struct Chain(pub Box<[Stage<Port>]>);

impl Chain {
    #[inline]
    pub(super) fn apply(
        &self,
        scene: &Scene<'_>,
        block: &Block,
        tile: &mut [f32],
        spare: &mut [f32],
    ) {
        self.apply_with(scene, block, tile, &[], spare);
    }

    #[inline]
    pub(super) fn apply_with(
        &self,
        scene: &Scene<'_>,
        block: &Block,
        tile: &mut [f32],
        partner: &[f32],
        spare: &mut [f32],
    ) {
        for stage in &self.0 {
            stage.apply(scene, block, InOut::in_place(tile), partner, spare);
        }
    }
}

impl Stage<Port> {
    fn apply(
        &self,
        scene: &Scene<'_>,
        block: &Block,
        values: InOut<'_>,
        partner: &[f32],
        spare: &mut [f32],
    ) {
        let vectors = scene.tier.vectors;
        match *self {
            Self::Unary(op) => vectors.unary(op, values),
            Self::Scalar(op, scalar) => vectors.binary(op, values, Operand::Scalar(scalar)),
            Self::With(op, port) => combine(scene, op, values, scene.matrix(port), block, spare),
            Self::WithPartner(op) => vectors.binary(op, values, Operand::Each(partner)),
        }
    }
}

fn combine(
    scene: &Scene<'_>,
    op: Binary,
    mut values: InOut<'_>,
    other: &Matrix,
    block: &Block,
    spare: &mut [f32],
) {
    let (vectors, width) = (scene.tier.vectors, block.width());
    if let Some(other) = other.as_tile(block) {
        return vectors.binary(op, values, Operand::Each(other));
    }
    if other.step > 1 || width < LEAST_WIDTH {
        let spare = &mut spare[..block.len()];
        other.read(block, spare);
        return vectors.binary(op, values, Operand::Each(spare));
    }
    for (index, row) in block.rows.clone().enumerate() {
        let other = match other.step {
            0 => Operand::Scalar(other.get(row, 0)),
            _ => Operand::Each(other.part(row, block.columns.clone())),
        };
        vectors.binary(op, values.part(index * width..(index + 1) * width), other);
    }
}

/// A chain that follows no other operation. With no stages, it is a copy.
pub(crate) struct Sweep {
    pub source: Port,
    pub output: Output,
}

impl Step for Sweep {
    fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let (scene, stages) = (run.scene, &self.output.chain.0);
        let source = scene.matrix(self.source);
        let is_across = |matrix: &Matrix| matrix.step > 1 && matrix.rows > 1;
        let transposes = is_across(source)
            || stages.iter().any(
                |stage| matches!(stage, Stage::With(_, port) if is_across(scene.matrix(*port))),
            );
        let tiling = if transposes { Tiling::NARROW } else { Tiling::ANY };

        run.fill_port(self.output.port, tiling, &|block, tile, spare| {
            let mut stages = stages.iter();
            if let Some(values) = source.as_tile(block)
                && let Some(first) = stages.next()
            {
                first.apply(scene, block, InOut::new(values, tile), &[], spare);
            } else {
                source.read(block, tile);
            }
            stages.for_each(|stage| stage.apply(scene, block, InOut::in_place(tile), &[], spare));
        })
    }
}
