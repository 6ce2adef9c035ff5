//! Siskin's AArch64 kernels. **Internal:** this crate has no stable interface; use `siskin-ggml`.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod dotprod;
#[cfg(target_arch = "aarch64")]
mod i8mm;
#[cfg(target_arch = "aarch64")]
mod neon;

use siskin_kernels::{Candidate, Features};

const NEON: Candidate = Candidate {
    name: "neon",
    needs: Features::NEON,
    load: cfg_select! { target_arch = "aarch64" => neon::load, _ => || None },
};

const DOTPROD: Candidate = Candidate {
    name: "dotprod",
    needs: NEON.needs.with(Features::DOTPROD),
    load: cfg_select! { target_arch = "aarch64" => dotprod::load, _ => || None },
};

const I8MM: Candidate = Candidate {
    name: "i8mm",
    needs: DOTPROD.needs.with(Features::I8MM),
    load: cfg_select! { target_arch = "aarch64" => i8mm::load, _ => || None },
};

/// This crate's tiers, slowest first. None loads on another architecture.
pub const TIERS: &[Candidate] = &[NEON, DOTPROD, I8MM];
