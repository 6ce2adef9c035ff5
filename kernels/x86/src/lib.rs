//! Siskin's x86-64 kernels. **Internal:** this crate has no stable interface; use `siskin-ggml`.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod amx;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod avx_vnni;
#[cfg(target_arch = "x86_64")]
mod vnni;

use siskin_kernels::{Features, TierEntry};

const AVX2: TierEntry = TierEntry {
    name: "avx2",
    needs: Features::AVX2.with(Features::FMA).with(Features::F16C),
    extra_token_cost: 0.3,
    load: cfg_select! { target_arch = "x86_64" => avx2::load, _ => || None },
};

const AVX_VNNI: TierEntry = TierEntry {
    name: "avx-vnni",
    needs: AVX2.needs.with(Features::AVX_VNNI),
    extra_token_cost: 0.3,
    load: cfg_select! { target_arch = "x86_64" => avx_vnni::load, _ => || None },
};

/// It does not build on `avx-vnni`, which came later: Ice Lake and Zen 4 lack that.
const AVX512: TierEntry = TierEntry {
    name: "avx512",
    needs: AVX2
        .needs
        .with(Features::AVX512_F)
        .with(Features::AVX512_BW)
        .with(Features::AVX512_VL)
        .with(Features::AVX512_VNNI),
    extra_token_cost: 0.3,
    load: cfg_select! { target_arch = "x86_64" => avx512::load, _ => || None },
};

const AMX: TierEntry = TierEntry {
    name: "amx",
    needs: AVX512.needs.with(Features::AMX_INT8),
    extra_token_cost: 0.3,
    load: cfg_select! { target_arch = "x86_64" => amx::load, _ => || None },
};

/// This crate's tiers, slowest first. None loads on another architecture.
pub const TIERS: &[TierEntry] = &[AVX2, AVX_VNNI, AVX512, AMX];
