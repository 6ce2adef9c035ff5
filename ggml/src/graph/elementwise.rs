//! Operations on each element alone.

use std::ops;

use siskin_kernels::{Binary, Unary};

use self::sealed::Term;
use super::Node;
use super::builder::{Builder, mistake};
use crate::element::Kind;
use crate::ir::Op;
use crate::layout::View;
use crate::{Result, Size, Tensor};

/// The right side of an operation: a [`Node`], a [`&Tensor`](Tensor) or an `f32`.
///
/// Elementwise operations broadcast as NumPy's do: shapes are lined up at their last axes, and an
/// axis that is absent or of size 1 is repeated. A [`Dim`](crate::Dim) is never taken to be 1.
pub trait Operand<'g>: sealed::Operand<'g> {}

impl<'g, T: sealed::Operand<'g>> Operand<'g> for T {}

pub(super) mod sealed {
    use crate::{Graph, Node, Tensor};

    pub enum Term<'g> {
        Node(Node<'g>),
        Scalar(f32),
    }

    pub trait Operand<'g> {
        #[track_caller]
        fn into_term(self, graph: &'g Graph) -> Term<'g>;
    }

    impl<'g> Operand<'g> for Node<'g> {
        fn into_term(self, _: &'g Graph) -> Term<'g> {
            Term::Node(self)
        }
    }

    impl<'g> Operand<'g> for &Tensor {
        fn into_term(self, graph: &'g Graph) -> Term<'g> {
            Term::Node(graph.constant(self))
        }
    }

    impl<'g> Operand<'g> for f32 {
        fn into_term(self, _: &'g Graph) -> Term<'g> {
            Term::Scalar(self)
        }
    }
}

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) = $op:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self $(, $argument: f32)*) -> Self {
            self.map(stringify!($name), Op::Unary(Unary::$op { $($argument),* }))
        }
    )*};
}

/// # Elementwise operations
///
/// A chain of these runs as one sweep over memory, and as part of the operation before it where it
/// can. `+`, `-`, `*` and `/` take any [`Operand`]. The project's `docs/tensors.md` gives each
/// one's error bound, and what it does with NaN, infinities, signed zeros and subnormals.
#[allow(clippy::should_implement_trait)]
impl<'g> Node<'g> {
    unary! {
        /// `|x|`.
        abs() = Abs;
        /// -1 below zero, 0 at zero and 1 above.
        sgn() = Sgn;
        /// `-x`.
        neg() = Neg;
        /// 1 above zero, and otherwise 0.
        step() = Step;
        /// `max(x, 0)`.
        relu() = Relu;
        /// `x` above zero, and otherwise `slope * x`.
        leaky_relu(slope) = LeakyRelu;
        /// `x` above zero, and otherwise `exp(x) - 1`.
        elu() = Elu;
        /// The hyperbolic tangent.
        tanh() = Tanh;
        /// `1 / (1 + exp(-x))`.
        sigmoid() = Sigmoid;
        /// `clamp((x + 3) / 6, 0, 1)`.
        hard_sigmoid() = HardSigmoid;
        /// `x * hard_sigmoid(x)`.
        hard_swish() = HardSwish;
        /// `x * sigmoid(x)`.
        silu() = Silu;
        /// `log(1 + exp(x))`.
        softplus() = Softplus;
        /// `x / 2 * (1 + tanh(sqrt(2 / π) * (x + 0.044715 x³)))`.
        gelu_tanh() = GeluTanh;
        /// `x / 2 * (1 + erf(x / sqrt(2)))`: the exact GELU.
        gelu_erf() = GeluErf;
        /// `x * sigmoid(1.702 x)`.
        gelu_quick() = GeluQuick;
        /// `eˣ`.
        exp() = Exp;
        /// The natural logarithm.
        log() = Log;
        /// `x²`.
        sqr() = Sqr;
        /// The square root.
        sqrt() = Sqrt;
        /// The sine of an angle in radians.
        sin() = Sin;
        /// The cosine of an angle in radians.
        cos() = Cos;
        /// The nearest integer at or below.
        floor() = Floor;
        /// The nearest integer at or above.
        ceil() = Ceil;
        /// The nearest integer. Halves go away from zero.
        round() = Round;
        /// `minimum(maximum(x, min), max)`.
        clamp(min, max) = Clamp;
    }

    /// The smaller of each pair, or NaN if either is.
    #[track_caller]
    pub fn minimum(self, other: impl Operand<'g>) -> Self {
        self.combine("minimum", Binary::Min, other.into_term(self.graph))
    }

    /// The larger of each pair, or NaN if either is.
    #[track_caller]
    pub fn maximum(self, other: impl Operand<'g>) -> Self {
        self.combine("maximum", Binary::Max, other.into_term(self.graph))
    }

    #[track_caller]
    fn map(self, name: &'static str, op: Op) -> Self {
        self.derive(name, |builder, id| {
            builder.expect(id, Kind::F32)?;
            builder.push_like(op, &[id])
        })
    }

    #[track_caller]
    fn combine(self, name: &'static str, op: Binary, other: Term<'g>) -> Self {
        let other = match other {
            Term::Scalar(scalar) => return self.map(name, Op::Scalar(op, scalar)),
            Term::Node(other) => other,
        };
        self.graph.record(name, &[self, other], |builder| {
            let shape = builder.broadcast(&builder[self.id].shape, &builder[other.id].shape)?;
            let mut sides = [self.id, other.id];
            for side in &mut sides {
                builder.expect(*side, Kind::F32)?;
                *side = builder.view(*side, View::Broadcast, shape.clone())?;
            }
            builder.push_like(Op::Binary(op), &sides)
        })
    }
}

impl Builder {
    /// The shape that both broadcast to.
    pub(super) fn broadcast(&self, left: &[Size], right: &[Size]) -> Result<Vec<Size>> {
        let (long, short) = if left.len() < right.len() { (right, left) } else { (left, right) };
        let mut shape = long.to_vec();
        for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
            if *size == Size::Fixed(1) {
                *size = other;
            } else if other != Size::Fixed(1) && other != *size {
                let sizes = self.describe(&[*size, other]);
                return Err(mistake(format!("the sizes {sizes} do not broadcast")));
            }
        }
        Ok(shape)
    }
}

macro_rules! operators {
    ($($Trait:ident::$name:ident, $Assign:ident::$assign:ident, $reversed:ident;)*) => {$(
        impl<'g, T: Operand<'g>> ops::$Trait<T> for Node<'g> {
            type Output = Self;

            #[track_caller]
            fn $name(self, other: T) -> Self {
                self.combine(stringify!($name), Binary::$Trait, other.into_term(self.graph))
            }
        }

        impl<'g, T: Operand<'g>> ops::$Assign<T> for Node<'g> {
            #[track_caller]
            fn $assign(&mut self, other: T) {
                *self = ops::$Trait::$name(*self, other);
            }
        }

        impl<'g> ops::$Trait<Node<'g>> for f32 {
            type Output = Node<'g>;

            #[track_caller]
            fn $name(self, node: Node<'g>) -> Node<'g> {
                node.map(stringify!($name), Op::Scalar(Binary::$reversed, self))
            }
        }

        impl<'g> ops::$Trait<Node<'g>> for &Tensor {
            type Output = Node<'g>;

            #[track_caller]
            fn $name(self, node: Node<'g>) -> Node<'g> {
                ops::$Trait::$name(node.graph.constant(self), node)
            }
        }
    )*};
}

operators! {
    Add::add, AddAssign::add_assign, Add;
    Sub::sub, SubAssign::sub_assign, SubFrom;
    Mul::mul, MulAssign::mul_assign, Mul;
    Div::div, DivAssign::div_assign, DivInto;
}

impl ops::Neg for Node<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        Node::neg(self)
    }
}
