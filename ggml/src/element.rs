//! The Rust types that cross into and out of tensors and plans.

use half::{bf16, f16};

use crate::TensorType;

/// What a node holds: `f32` for values, or `u32` for indices and positions.
pub trait Element: sealed::Element {}

/// What a [`Tensor`](crate::Tensor) can be made from: `f32`, [`f16`](struct@f16) or [`bf16`].
pub trait Float: sealed::Float {}

pub(crate) use sealed::Kind;

mod sealed {
    /// An [`Element`](super::Element) at run time. Both take four bytes, so whatever only moves
    /// elements treats them all as floats.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Kind {
        F32,
        U32,
    }

    pub trait Element: bytemuck::Pod {
        const KIND: Kind;
    }

    pub trait Float: bytemuck::Pod {
        const TYPE: crate::TensorType;
    }
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::U32 => "u32",
        }
    }
}

impl Element for f32 {}
impl sealed::Element for f32 {
    const KIND: Kind = Kind::F32;
}

impl Element for u32 {}
impl sealed::Element for u32 {
    const KIND: Kind = Kind::U32;
}

impl Float for f32 {}
impl sealed::Float for f32 {
    const TYPE: TensorType = TensorType::F32;
}

impl Float for f16 {}
impl sealed::Float for f16 {
    const TYPE: TensorType = TensorType::F16;
}

impl Float for bf16 {}
impl sealed::Float for bf16 {
    const TYPE: TensorType = TensorType::BF16;
}
