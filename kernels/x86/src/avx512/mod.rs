//! The `avx512` tier: AVX-512 F, BW, VL and VNNI. Cascade Lake, Ice Lake, Zen 4 and later.

mod dot;
mod simd;

use siskin_kernels::generic::Generic;
use siskin_kernels::generic::attention::WordAttention;
use siskin_kernels::generic::products::rotated::RotatedProducts;
use siskin_kernels::{Features, Tier};

use crate::avx2::Avx2;
use crate::vnni::Gemm;

/// The proof that the CPU has those features, and all that `avx2` needs.
#[derive(Clone, Copy)]
pub(crate) struct Avx512(());

impl Avx512 {
    /// # Safety
    /// The CPU has those features.
    #[inline(always)]
    pub(crate) const unsafe fn assume() -> Self {
        Self(())
    }

    /// The token for vectors of half the width.
    #[inline(always)]
    fn half(self) -> Avx2 {
        // SAFETY: this tier's features include all of AVX2's.
        unsafe { Avx2::assume() }
    }
}

pub(crate) fn load() -> Option<Tier> {
    const TABLES: &Generic<Avx512> = &Generic(Avx512(()));
    let products =
        &RotatedProducts { gemm: Gemm::<_, 12>(Avx512(())), others: Generic(Avx512(())) };
    let attention = &WordAttention::<_, 8>(Avx512(()));
    // Expansion fills one lane at a time, so it gains nothing from wider vectors.
    let tier = Tier { products, vectors: TABLES, attention, ..crate::avx2::load()? };
    Features::detect().contains(crate::AVX512.needs).then_some(tier)
}
