//! The `avx2` tier: AVX2, FMA and F16C, which every x86-64 CPU since Haswell and Zen has.

mod dot;
mod simd;

use siskin_kernels::generic::Generic;
use siskin_kernels::generic::attention::WordAttention;
use siskin_kernels::generic::products::words::ProductsInWords;
use siskin_kernels::{Features, Tier};

/// The proof that the CPU has AVX2, FMA and F16C.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    /// # Safety
    /// The CPU has those features.
    #[inline(always)]
    pub(crate) const unsafe fn assume() -> Self {
        Self(())
    }
}

pub(crate) fn load() -> Option<Tier> {
    const TABLES: &Generic<Avx2> = &Generic(Avx2(()));
    let products = &ProductsInWords { simd: Avx2(()), others: Generic(Avx2(())) };
    let attention = &WordAttention::<_, 4>(Avx2(()));
    let tier = Tier { products, vectors: TABLES, attention, expansion: TABLES };
    Features::detect().contains(crate::AVX2.needs).then_some(tier)
}
