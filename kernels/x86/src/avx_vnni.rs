//! The `avx-vnni` tier: `avx2`, with 256-bit VNNI for quantised products. Alder Lake and later.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use siskin_kernels::generic::Generic;
use siskin_kernels::generic::products::rotated::RotatedProducts;
use siskin_kernels::packed::Packing;
use siskin_kernels::simd::{Dot, Group, ROUNDER, Simd, TileJob};
use siskin_kernels::{Features, Tier, intrinsics};

use crate::avx2::{self, Avx2};
use crate::vnni::{self, Vnni};

/// The proof that the CPU has AVX-VNNI, and all that `avx2` needs.
#[derive(Clone, Copy)]
struct AvxVnni(());

pub(crate) fn load() -> Option<Tier> {
    let products =
        &RotatedProducts { gemm: vnni::Gemm::<_, 6>(AvxVnni(())), others: Generic(AvxVnni(())) };
    let tier = Tier { products, ..avx2::load()? };
    Features::detect().contains(crate::AVX_VNNI.needs).then_some(tier)
}

impl Dot for AvxVnni {
    type Simd = Avx2;
    const TILE_TOKENS: usize = 4;
    const EXPAND_FROM: usize = 16;
    const STREAM_AHEAD: usize = 2048;
    const UNSIGNED_CODES: bool = true;
    const ZERO_SUM: u32 = ROUNDER.to_bits();

    #[inline(always)]
    fn simd(self) -> Avx2 {
        // SAFETY: this tier's features include all of AVX2's.
        unsafe { Avx2::assume() }
    }

    #[inline(always)]
    fn with_features<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c,avxvnni")]
        fn avx_vnni<T>(work: impl FnOnce() -> T) -> T {
            // LLVM aligns its spills only in a frame that is aligned already.
            std::hint::black_box(&mut MaybeUninit::<__m256>::uninit());
            work()
        }
        // SAFETY: the token proves these features.
        unsafe { avx_vnni(work) }
    }

    #[inline(always)]
    fn tile(self, tokens: usize, job: impl TileJob) {
        match tokens {
            1 => job.run::<2, 2, 1>(),
            2 => job.run::<2, 2, 2>(),
            3 => job.run::<2, 2, 3>(),
            _ => job.run::<2, 2, 4>(),
        }
    }

    #[inline(always)]
    fn sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> __m256i, T>,
    ) -> [[__m256i; V]; T] {
        vnni::sums::<Self, P, V, T>(self, group)
    }

    #[inline(always)]
    fn add_scaled_sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> __m256i, T>,
        scales: [__m256i; V],
        totals: &mut [[__m256i; V]; T],
    ) {
        vnni::add_scaled_sums::<Self, P, V, T>(self, group, scales, totals);
    }

    #[inline(always)]
    fn add_scaled<P: Packing>(self, sum: __m256, whole: __m256i, scales: [__m256; 2]) -> __m256 {
        vnni::add_scaled::<Self, P>(self, sum, whole, scales)
    }
}

impl Vnni for AvxVnni {
    intrinsics! {
        fn add_byte_products(sums: __m256i, unsigned: __m256i, signed: __m256i) -> __m256i {
            let (simd, sums) = (Self(()).simd(), _mm256_dpbusd_avx_epi32(sums, unsigned, signed));
            simd.bits(simd.pin(simd.with_bits(sums)))
        }
        fn add_word_products(sums: __m256i, a: __m256i, b: __m256i) -> __m256i { _mm256_dpwssd_avx_epi32(sums, a, b) }
    }
}
