//! The `neon` tier: what every AArch64 CPU has. The later tiers replace only its products.

mod dot;
mod groups;
mod pipeline;

mod simd;

pub(crate) use pipeline::{array, pipeline};

use siskin_kernels::generic::Generic;
use siskin_kernels::{Features, Tier};

/// The token for NEON, which Rust's AArch64 targets take for granted.
#[derive(Clone, Copy)]
pub(crate) struct Neon;

pub(crate) fn load() -> Option<Tier> {
    const TABLES: &Generic<Neon> = &Generic(Neon);
    let tier = Tier { products: TABLES, vectors: TABLES, attention: TABLES, expansion: TABLES };
    Features::detect().contains(crate::NEON.needs).then_some(tier)
}
