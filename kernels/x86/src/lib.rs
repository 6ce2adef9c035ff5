//! Siskin's x86-64 kernels. **Internal:** this crate has no stable interface; use `siskin-ggml`.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;

use siskin_kernels::{Candidate, Features};

const AVX2: Candidate = Candidate {
    name: "avx2",
    needs: Features::AVX2.with(Features::FMA).with(Features::F16C),
    load: cfg_select! { target_arch = "x86_64" => avx2::load, _ => || None },
};

/// This crate's tiers, slowest first. None loads on another architecture.
pub const TIERS: &[Candidate] = &[AVX2];
