//! Quantised tiles: a vector is a whole panel's rows, and each instruction broadcasts its inputs.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use siskin_kernels::intrinsics;
use siskin_kernels::packed::Packing;
use siskin_kernels::simd::{Dot, Group, ROUNDER, Simd, TileJob};

use super::Avx512;
use crate::vnni::{self, Vnni};

impl Dot for Avx512 {
    type Simd = Self;
    const TILE_TOKENS: usize = 8;
    /// Intel's cores unpack weights on the same ports that multiply, so unpacking once saves time.
    /// AMD's cores have spare ports for it.
    const EXPAND_FROM: usize = 32;
    /// With one panel, each multiplication has a load of its own, and the loads set the pace.
    const STRIP_PANELS: usize = 2;
    const STRIP_COLUMNS: usize = 768;
    const STREAM_AHEAD: usize = 2048;
    const UNSIGNED_CODES: bool = true;
    const ZERO_SUM: u32 = ROUNDER.to_bits();

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    /// Zen 4 is a quarter faster so. It is the only CPU of AMD's family 19h that has this tier.
    #[inline(always)]
    fn prefers_plain_stream(self) -> bool {
        // In a virtual machine, asking the CPU takes tens of microseconds.
        static IS_ZEN_4: LazyLock<bool> = LazyLock::new(|| {
            let is_amd = __cpuid(0).ebx == u32::from_le_bytes(*b"Auth");
            is_amd && __cpuid(1).eax >> 20 & 0xff == 0x19 - 0xf
        });
        *IS_ZEN_4
    }

    #[inline(always)]
    fn with_features<T>(self, work: impl FnOnce() -> T) -> T {
        self.enter(work)
    }

    #[inline(always)]
    fn tile(self, tokens: usize, job: impl TileJob) {
        match tokens {
            1 => job.run::<2, 1, 1>(),
            2 => job.run::<1, 1, 2>(),
            3 => job.run::<1, 1, 3>(),
            4 => job.run::<1, 1, 4>(),
            5 => job.run::<1, 1, 5>(),
            6 => job.run::<1, 1, 6>(),
            7 => job.run::<1, 1, 7>(),
            _ => job.run::<2, 1, 8>(),
        }
    }

    #[inline(always)]
    fn sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> __m512i, T>,
    ) -> [[__m512i; V]; T] {
        vnni::sums::<Self, P, V, T>(self, group)
    }

    #[inline(always)]
    fn add_scaled_sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> __m512i, T>,
        scales: [__m512i; V],
        totals: &mut [[__m512i; V]; T],
    ) {
        vnni::add_scaled_sums::<Self, P, V, T>(self, group, scales, totals);
    }

    #[inline(always)]
    fn add_scaled<P: Packing>(self, sum: __m512, whole: __m512i, scales: [__m512; 2]) -> __m512 {
        vnni::add_scaled::<Self, P>(self, sum, whole, scales)
    }
}

impl Vnni for Avx512 {
    intrinsics! {
        fn add_byte_products(sums: __m512i, unsigned: __m512i, signed: __m512i) -> __m512i {
            _mm512_dpbusd_epi32(sums, unsigned, signed)
        }
        fn add_word_products(sums: __m512i, a: __m512i, b: __m512i) -> __m512i { _mm512_dpwssd_epi32(sums, a, b) }
    }
}
