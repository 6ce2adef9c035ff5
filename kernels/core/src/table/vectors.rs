//! Operations on runs of f32.

use crate::InOut;

/// A function of one value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Unary {
    Abs,
    Sgn,
    Neg,
    Step,
    Relu,
    LeakyRelu {
        slope: f32,
    },
    Elu,
    Tanh,
    Sigmoid,
    HardSigmoid,
    HardSwish,
    Silu,
    Softplus,
    GeluTanh,
    GeluErf,
    GeluQuick,
    Exp,
    Log,
    Sqr,
    Sqrt,
    Sin,
    Cos,
    Floor,
    Ceil,
    /// Halves go away from zero, as in `f32::round`.
    Round,
    Clamp {
        min: f32,
        max: f32,
    },
}

/// A function of two values. `Min` and `Max` give NaN if either is NaN, and put -0 below +0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    /// `right - left`.
    SubFrom,
    /// `right / left`.
    DivInto,
}

/// An elementwise operation that is not arithmetic, and so joins no chain. The GPU's `map.comp` has
/// the same order.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Map {
    ToFloat,
    ToIndex,
    ToF16,
    ToBf16,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    /// A condition, what it gives unless it is 0, and what it gives otherwise.
    Select,
}

/// The right side of a [`Binary`] operation.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// One value for each on the left.
    Each(&'a [f32]),
    /// One value for all.
    Scalar(f32),
}

/// Which values of a head RoPE rotates together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    /// `2i` with `2i + 1`.
    Adjacent,
    /// `i` with `i + r / 2`.
    Halves,
}

/// One token's rotation of the first `r` values of a head:
/// `out[i] = x[i] * cos[i] + x[partner of i] * sin[i]`.
#[derive(Clone, Copy)]
pub struct Rotation<'a> {
    /// Which values are partners.
    pub pairing: Pairing,
    /// `r` cosines.
    pub cos: &'a [f32],
    /// `r` sines, negated for the first value of each pair.
    pub sin: &'a [f32],
}

/// How a head's state `S` takes in a token's key and value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The gated delta rule: `S = γ S; S += β (v - S k) kᵀ`.
    Delta,
    /// Mamba-2's selective scan: `S = γ S + β v kᵀ`.
    Scan,
}

impl Rule {
    /// The head of keys and queries that a head of values reads.
    pub fn key_head(self, head: usize, heads: usize, key_heads: usize) -> usize {
        match self {
            Self::Delta => head % key_heads,
            Self::Scan => head / (heads / key_heads),
        }
    }
}

/// One token's input to one head of a recurrence.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct RecurrentStep<'a> {
    pub rule: Rule,
    pub query: &'a [f32],
    pub key: &'a [f32],
    pub value: &'a [f32],
    /// γ: what multiplies the state first.
    pub decay: f32,
    /// β: how strongly the value is written.
    pub strength: f32,
}

/// A tier's operations on runs of f32. Any length will do, 0 included.
pub trait Vectors: Sync {
    /// `out = op(in)`.
    fn unary(&self, op: Unary, values: InOut<'_>);

    /// `out = op(in, right)`.
    fn binary(&self, op: Binary, left: InOut<'_>, right: Operand<'_>);

    /// `total += left * right`.
    fn add_product(&self, total: &mut [f32], left: &[f32], right: Operand<'_>);

    /// The sum.
    fn sum(&self, values: &[f32]) -> f32;

    /// The largest value: NaN if there is one, and -∞ if there are no values.
    fn max(&self, values: &[f32]) -> f32;

    /// `out = exp(in) / Σ exp(in)`.
    fn softmax(&self, values: InOut<'_>);

    /// `out = in / sqrt(mean(in²) + epsilon) * gain`.
    fn rms_norm(&self, values: InOut<'_>, epsilon: f32, gain: Option<&[f32]>);

    /// `out = (in - mean) / sqrt(variance + epsilon) * gain`.
    fn layer_norm(&self, values: InOut<'_>, epsilon: f32, gain: Option<&[f32]>);

    /// RoPE: rotates each head of `head_size` values, and copies the values past the rotated part.
    fn rotate(&self, heads: InOut<'_>, head_size: usize, rotation: Rotation<'_>);

    /// Updates `state`, which is laid out as `[key][value]`, and then gives `out = S q`.
    fn recur(&self, state: &mut [f32], step: RecurrentStep<'_>, out: &mut [f32]);
}
