//! Siskin's ARMv7 kernels. **Internal:** this crate has no stable interface; use `siskin-ggml`.
//!
//! Stable Rust has no 32-bit NEON intrinsics, so the loops are assembly, in `src/asm`. The Rust
//! around them checks sizes, cuts the work up, and sees to ragged ends.

#![allow(unsafe_code)]

#[cfg(target_arch = "arm")]
mod asm;
#[cfg(target_arch = "arm")]
mod attention;
#[cfg(target_arch = "arm")]
mod floats;
#[cfg(target_arch = "arm")]
mod products;
#[cfg(target_arch = "arm")]
mod sweep;
#[cfg(target_arch = "arm")]
mod vectors;

use siskin_kernels::{Features, Tier, TierEntry};

const NEON: TierEntry = TierEntry {
    name: "armv7-neon",
    needs: Features::ARMV7_NEON,
    extra_token_cost: 0.7,
    load: || load(NEON.needs),
};

const VFPV4: TierEntry = TierEntry {
    name: "armv7-vfpv4",
    needs: NEON.needs.with(Features::VFPV4),
    extra_token_cost: 0.7,
    load: || load(VFPV4.needs),
};

/// This crate's tiers, slowest first. None loads on another architecture.
pub const TIERS: &[TierEntry] = &[NEON, VFPV4];

/// The token for a tier, which only [`load`] makes. The tiers differ only in how they convert f16.
#[cfg(target_arch = "arm")]
#[derive(Clone, Copy)]
struct Armv7 {
    has_vfpv4: bool,
}

#[cfg(target_arch = "arm")]
fn load(needs: Features) -> Option<Tier> {
    let tables: &'static Armv7 = if needs.contains(Features::VFPV4) {
        &Armv7 { has_vfpv4: true }
    } else {
        &Armv7 { has_vfpv4: false }
    };
    let tier = Tier { products: tables, vectors: tables, attention: tables };
    Features::detect().contains(needs).then_some(tier)
}

#[cfg(not(target_arch = "arm"))]
fn load(_needs: Features) -> Option<Tier> {
    None
}
