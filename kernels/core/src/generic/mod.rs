//! Every kernel, written once over the traits of [`simd`](crate::simd).

pub mod attention;
pub mod products;
mod vectors;

/// Implements the kernels of a [`Tier`](crate::Tier) for an instruction set, given its
/// [token](crate::simd).
#[derive(Clone, Copy)]
pub struct Generic<Token>(pub Token);
