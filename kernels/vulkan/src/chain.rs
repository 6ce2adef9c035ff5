//! Chains of elementwise operations, in the form that `chain.glsl` runs.

use std::ops::Range;

use siskin_kernels::{Binary, Unary};

use crate::Matrix;

/// A kernel runs this many operations of a chain, with this many operands.
const MOST_OPS: usize = 4;
const MOST_OPERANDS: usize = 2;

/// One operation on a running result.
#[derive(Clone)]
pub enum ChainOp {
    /// A function of it.
    Unary(Unary),
    /// With a number.
    Scalar(Binary, f32),
    /// With the same element of a matrix.
    With(Binary, Matrix),
    /// With the same element of a product's partner.
    WithPartner(Binary),
}

impl ChainOp {
    /// The same operation, for some of the rows.
    pub fn slice_rows(&self, rows: Range<usize>) -> Self {
        match self {
            Self::With(op, operand) => Self::With(*op, operand.slice_rows(rows)),
            other => other.clone(),
        }
    }
}

/// The part of a chain that one kernel runs.
#[derive(Default)]
pub(crate) struct Fused {
    /// A byte for each operation: its code, and in the top two bits where its right side is.
    pub code: u32,
    pub scalars: [[f32; 4]; MOST_OPS],
    pub operands: Vec<Matrix>,
}

impl Fused {
    /// As much of a chain as fits, and the rest.
    pub fn take(chain: &[ChainOp]) -> (Self, &[ChainOp]) {
        let mut fused = Self::default();
        for (index, op) in chain.iter().enumerate() {
            let needs_slot = matches!(op, ChainOp::With(..));
            if index == MOST_OPS || needs_slot && fused.operands.len() == MOST_OPERANDS {
                return (fused, &chain[index..]);
            }
            let (code, scalars) = match *op {
                ChainOp::Unary(op) => unary(op),
                ChainOp::Scalar(op, scalar) => (binary(op, 0), [scalar, 0.0]),
                ChainOp::With(op, ref operand) => {
                    fused.operands.push(operand.clone());
                    (binary(op, fused.operands.len() as u32), [0.0; 2])
                }
                ChainOp::WithPartner(op) => (binary(op, 3), [0.0; 2]),
            };
            fused.code |= code << (8 * index);
            fused.scalars[index][..2].copy_from_slice(&scalars);
        }
        (fused, &[])
    }
}

pub(crate) fn operands(chain: &[ChainOp]) -> impl Iterator<Item = &Matrix> {
    chain
        .iter()
        .filter_map(|op| if let ChainOp::With(_, operand) = op { Some(operand) } else { None })
}

/// The same chain, for some of the rows.
pub(crate) fn slice_rows(chain: &[ChainOp], rows: &Range<usize>) -> Vec<ChainOp> {
    chain.iter().map(|op| op.slice_rows(rows.clone())).collect()
}

fn unary(op: Unary) -> (u32, [f32; 2]) {
    let code = match op {
        Unary::Abs => 1,
        Unary::Sgn => 2,
        Unary::Neg => 3,
        Unary::Step => 4,
        Unary::Relu => 5,
        Unary::LeakyRelu { slope } => return (6, [slope, 0.0]),
        Unary::Elu => 7,
        Unary::Tanh => 8,
        Unary::Sigmoid => 9,
        Unary::HardSigmoid => 10,
        Unary::HardSwish => 11,
        Unary::Silu => 12,
        Unary::Softplus => 13,
        Unary::GeluTanh => 14,
        Unary::GeluErf => 15,
        Unary::GeluQuick => 16,
        Unary::Exp => 17,
        Unary::Log => 18,
        Unary::Sqr => 19,
        Unary::Sqrt => 20,
        Unary::Sin => 21,
        Unary::Cos => 22,
        Unary::Floor => 23,
        Unary::Ceil => 24,
        Unary::Round => 25,
        Unary::Clamp { min, max } => return (26, [min, max]),
    };
    (code, [0.0; 2])
}

fn binary(op: Binary, side: u32) -> u32 {
    let code = match op {
        Binary::Add => 32,
        Binary::Sub => 33,
        Binary::Mul => 34,
        Binary::Div => 35,
        Binary::Min => 36,
        Binary::Max => 37,
        Binary::SubFrom => 38,
        Binary::DivInto => 39,
    };
    code | side << 6
}
