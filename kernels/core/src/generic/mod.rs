//! Every kernel, written once over the traits of [`simd`](crate::simd).

pub mod attention;
pub mod products;
mod vectors;

/// Makes a token into the tables of a [`Tier`](crate::Tier).
#[derive(Clone, Copy)]
pub struct Generic<Token>(pub Token);
