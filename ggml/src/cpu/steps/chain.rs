//! Elementwise operations that follow one another on a tile.

use siskin_kernels::{Binary, InOut, Operand};

use super::{Block, Matrix, Port, StepContext};
use crate::ir::fusion::ChainOp;

/// An operand with narrower rows than this is copied to a tile first, to avoid a call for each row.
const LEAST_WIDTH: usize = 32;

pub(crate) struct Chain(pub Box<[ChainOp<Port>]>);

/// Where a step's results go, and what is done to them on the way.
pub(crate) struct Output {
    pub chain: Chain,
    pub port: Port,
}

impl Chain {
    #[inline]
    pub(super) fn apply(
        &self,
        context: &StepContext<'_>,
        block: &Block,
        tile: &mut [f32],
        spare: &mut [f32],
    ) {
        self.apply_with(context, block, tile, &[], spare);
    }

    #[inline]
    pub(super) fn apply_with(
        &self,
        context: &StepContext<'_>,
        block: &Block,
        tile: &mut [f32],
        partner: &[f32],
        spare: &mut [f32],
    ) {
        for chain_op in &self.0 {
            chain_op.apply(context, block, InOut::in_place(tile), partner, spare);
        }
    }
}

impl ChainOp<Port> {
    pub(super) fn apply(
        &self,
        context: &StepContext<'_>,
        block: &Block,
        values: InOut<'_>,
        partner: &[f32],
        spare: &mut [f32],
    ) {
        let vectors = context.tier.vectors;
        match *self {
            Self::Unary(op) => vectors.unary(op, values),
            Self::Scalar(op, scalar) => vectors.binary(op, values, Operand::Scalar(scalar)),
            Self::With(op, port) => {
                combine(context, op, values, context.matrix(port), block, spare)
            }
            Self::WithPartner(op) => vectors.binary(op, values, Operand::Each(partner)),
        }
    }
}

fn combine(
    context: &StepContext<'_>,
    op: Binary,
    mut values: InOut<'_>,
    other: &Matrix,
    block: &Block,
    spare: &mut [f32],
) {
    let (vectors, width) = (context.tier.vectors, block.width());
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
