//! Siskin's AArch64 kernels. **Internal:** this crate has no stable interface; use `siskin-ggml`.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod dotprod;
#[cfg(target_arch = "aarch64")]
mod fp16;
#[cfg(target_arch = "aarch64")]
mod i8mm;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "aarch64")]
pub mod sme;

use siskin_kernels::{Features, TierEntry};

/// Converting a strip costs what about 40 tokens save, by the counts of instructions. The tiers
/// agree, since a thread on SME and a thread on `i8mm` must give the same bits.
#[cfg(target_arch = "aarch64")]
const FEWEST_ROTATED_TOKENS: usize = 64;

const NEON: TierEntry = TierEntry {
    name: "neon",
    needs: Features::NEON,
    extra_token_cost: 0.7,
    load: cfg_select! { target_arch = "aarch64" => neon::load, _ => || None },
};

const DOTPROD: TierEntry = TierEntry {
    name: "dotprod",
    needs: NEON.needs.with(Features::DOTPROD),
    extra_token_cost: 0.3,
    load: cfg_select! { target_arch = "aarch64" => dotprod::load, _ => || None },
};

const I8MM: TierEntry = TierEntry {
    name: "i8mm",
    needs: DOTPROD.needs.with(Features::I8MM),
    extra_token_cost: 0.3,
    load: cfg_select! { target_arch = "aarch64" => i8mm::load, _ => || None },
};

const SME: TierEntry = TierEntry {
    name: "sme",
    needs: I8MM.needs.with(Features::SME),
    extra_token_cost: 0.3,
    load: cfg_select! { target_arch = "aarch64" => sme::load_sme, _ => || None },
};

const SME2: TierEntry = TierEntry {
    name: "sme2",
    needs: SME.needs.with(Features::SME2),
    extra_token_cost: 0.3,
    load: cfg_select! { target_arch = "aarch64" => sme::load_sme2, _ => || None },
};

/// This crate's tiers, slowest first. None loads on another architecture.
pub const TIERS: &[TierEntry] = &[NEON, DOTPROD, I8MM, SME, SME2];
