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

/// A 64-bit chip under a 32-bit system.
const DOTPROD: TierEntry = TierEntry {
    name: "armv7-dotprod",
    needs: VFPV4.needs.with(Features::ARMV7_DOTPROD),
    extra_token_cost: 0.7,
    load: || load(DOTPROD.needs),
};

/// This crate's tiers, slowest first. None loads on another architecture.
pub const TIERS: &[TierEntry] = &[NEON, VFPV4, DOTPROD];

/// The token for a tier, which only [`load`] makes. All the tiers do the same arithmetic.
#[cfg(target_arch = "arm")]
#[derive(Clone, Copy)]
struct Armv7 {
    has_vfpv4: bool,
    has_dotprod: bool,
}

#[cfg(target_arch = "arm")]
fn load(needs: Features) -> Option<Tier> {
    let tables: &'static Armv7 = if needs.contains(Features::ARMV7_DOTPROD) {
        &Armv7 { has_vfpv4: true, has_dotprod: true }
    } else if needs.contains(Features::VFPV4) {
        &Armv7 { has_vfpv4: true, has_dotprod: false }
    } else {
        &Armv7 { has_vfpv4: false, has_dotprod: false }
    };
    let expansion = siskin_kernels::PORTABLE_EXPANSION;
    let tier = Tier { products: tables, vectors: tables, attention: tables, expansion };
    Features::detect().contains(needs).then_some(tier)
}

#[cfg(not(target_arch = "arm"))]
fn load(_needs: Features) -> Option<Tier> {
    None
}
