//! Siskin's AArch64 kernels. **Internal:** this crate has no stable interface; use `siskin-ggml`.

#![allow(unsafe_code)]

use siskin_kernels::Candidate;

/// This crate's tiers, slowest first. Empty when built for another architecture.
pub const TIERS: &[Candidate] = &[];
