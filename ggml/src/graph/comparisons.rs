//! Comparisons, selection and casts.

use super::elementwise::sealed::Term;
use super::{Node, Operand};
use crate::element::Kind;
use crate::ir::{Map, Op};
use crate::layout::View;

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident = $map:ident($order:ident);)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self, other: impl Operand<'g>) -> Self {
            let sides = [self, self.operand(other)];
            self.map_each(stringify!($name), Map::$map, &$order(sides))
        }
    )*};
}

fn in_order<T>(sides: [T; 2]) -> [T; 2] {
    sides
}

fn swapped<T>([left, right]: [T; 2]) -> [T; 2] {
    [right, left]
}

/// # Comparisons and casts
///
/// A comparison gives 1 where it holds and 0 where not. Only `not_equal` holds for NaN.
impl<'g> Node<'g> {
    comparisons! {
        /// `x < other`.
        less = Less(in_order);
        /// `x <= other`.
        less_equal = LessOrEqual(in_order);
        /// `x > other`.
        greater = Less(swapped);
        /// `x >= other`.
        greater_equal = LessOrEqual(swapped);
        /// `x == other`.
        equal = Equal(in_order);
        /// `x != other`.
        not_equal = NotEqual(in_order);
    }

    /// `then` where this node is not 0, and elsewhere `otherwise`. A NaN or an infinity on the side
    /// that is not chosen has no effect.
    #[doc(alias("where", "masked_fill"))]
    #[track_caller]
    pub fn select(self, then: impl Operand<'g>, otherwise: impl Operand<'g>) -> Self {
        self.map_each("select", Map::Select, &[self, self.operand(then), self.operand(otherwise)])
    }

    /// Indices or positions as the nearest floats. Floats stay as they are.
    #[track_caller]
    pub fn to_f32(self) -> Self {
        self.cast("to_f32", Map::ToFloat, Kind::F32)
    }

    /// Floats as indices, as Rust's `as` makes them: fractions are dropped, NaN gives 0, and what is
    /// out of range gives the nearer end. Indices stay as they are.
    #[doc(alias("cast"))]
    #[track_caller]
    pub fn to_u32(self) -> Self {
        self.cast("to_u32", Map::ToIndex, Kind::U32)
    }

    /// The nearest values that f16 can hold, still as `f32`. Ties go to even, and values past its
    /// range become infinite.
    #[doc(alias("cast", "half"))]
    #[track_caller]
    pub fn round_to_f16(self) -> Self {
        self.map_each("round_to_f16", Map::ToF16, &[self])
    }

    /// The same for bf16.
    #[track_caller]
    pub fn round_to_bf16(self) -> Self {
        self.map_each("round_to_bf16", Map::ToBf16, &[self])
    }

    #[track_caller]
    fn operand(self, other: impl Operand<'g>) -> Self {
        match other.into_term(self.graph) {
            Term::Node(node) => node,
            Term::Scalar(value) => self.graph.full(Vec::<usize>::new(), value),
        }
    }

    #[track_caller]
    fn cast(self, name: &'static str, map: Map, kind: Kind) -> Self {
        self.derive(name, |builder, id| match builder[id].kind == kind {
            true => Ok(id),
            false => builder.push(Op::Map(map), &[id], builder[id].shape.clone(), kind),
        })
    }

    #[track_caller]
    fn map_each(self, name: &'static str, map: Map, operands: &[Self]) -> Self {
        self.graph.record(name, operands, |builder| {
            let mut shape = Vec::new();
            for operand in operands {
                builder.expect(operand.id, Kind::F32)?;
                shape = builder.broadcast(&shape, &builder[operand.id].shape)?;
            }
            let broadcast = |it: &Self| builder.view(it.id, View::Broadcast, shape.clone());
            let inputs = operands.iter().map(broadcast).collect::<Result<Vec<_>, _>>()?;
            builder.push_like(Op::Map(map), &inputs)
        })
    }
}
