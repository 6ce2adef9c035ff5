//! The CPU features that kernels may need.

mod detect;
#[cfg(any(test, all(windows, target_arch = "aarch64")))]
mod windows;

/// A set of CPU features. None implies another: a tier names every one that it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(u32);

macro_rules! features {
    ($($(#[$doc:meta])* $constant:ident = $bit:literal, $name:literal;)*) => {
        impl Features {
            $($(#[$doc])* pub const $constant: Self = Self(1 << $bit);)*

            /// Each feature, with the name that users see.
            pub const ALL: &[(Self, &str)] = &[$((Self::$constant, $name)),*];
        }
    };
}

features! {
    /// x86-64: 256-bit integer vectors.
    AVX2 = 0, "avx2";
    /// x86-64: fused multiply-add.
    FMA = 1, "fma";
    /// x86-64: conversion to and from f16.
    F16C = 2, "f16c";
    /// x86-64: dot products of four bytes, in 256-bit vectors.
    AVX_VNNI = 3, "avx-vnni";
    /// x86-64: 512-bit vectors.
    AVX512_F = 4, "avx512f";
    /// x86-64: AVX-512 on bytes and 16-bit words.
    AVX512_BW = 5, "avx512bw";
    /// x86-64: AVX-512's instructions and registers at 128 and 256 bits.
    AVX512_VL = 6, "avx512vl";
    /// x86-64: dot products of four bytes, in 512-bit vectors. It does not imply AVX-VNNI.
    AVX512_VNNI = 7, "avx512vnni";
    /// x86-64: products of tiles of bytes, which Linux has let this process use.
    AMX_INT8 = 15, "amx-int8";
    /// AArch64: 128-bit vectors.
    NEON = 8, "neon";
    /// AArch64: dot products of four bytes.
    DOTPROD = 9, "dotprod";
    /// AArch64: arithmetic in half precision. No tier needs it, but attention is faster with it.
    FP16 = 17, "fp16";
    /// AArch64: products of small matrices of bytes.
    I8MM = 10, "i8mm";
    /// AArch64: outer products in streaming mode. It does not imply SVE or SME2.
    SME = 11, "sme";
    /// AArch64: SME's multi-vector instructions and look-up table.
    SME2 = 12, "sme2";
    /// ARMv7: 128-bit vectors.
    ARMV7_NEON = 13, "neon";
    /// ARMv7: fused multiply-add, and conversion to and from f16.
    VFPV4 = 14, "vfpv4";
    /// ARMv7: dot products of four bytes, on a later chip.
    ARMV7_DOTPROD = 16, "dotprod";
}

impl Features {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// What the running CPU has, and the operating system lets a program use.
    pub fn detect() -> Self {
        detect::running_cpu()
    }

    /// The union of two sets.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The features of this set that are not in `other`.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether every feature of `other` is in this set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The names of the features in this set.
    pub fn names(self) -> Vec<&'static str> {
        let present = Self::ALL.iter().filter(|(feature, _)| self.contains(*feature));
        present.map(|(_, name)| *name).collect()
    }
}
