//! Vectors of sixteen lanes, in thirty-two registers.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute};

use siskin_kernels::generic::products::rotated::Rotate;
use siskin_kernels::simd::{Simd, TileJob, WordProducts, Words};
use siskin_kernels::{intrinsics, unroll};

use super::Avx512;

impl Simd for Avx512 {
    const LANES: usize = 16;
    const FLOAT_TILE_TOKENS: usize = 8;
    /// Intel's cores convert on the ports that multiply.
    const WIDEN_FROM: usize = 32;
    type Floats = __m512;
    type Ints = __m512i;
    type Mask = __mmask16;

    #[inline(always)]
    fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw,avx512vl,avx512vnni")]
        fn avx512<T>(work: impl FnOnce() -> T) -> T {
            // LLVM aligns its spills only in a frame that is aligned already.
            std::hint::black_box(&mut MaybeUninit::<__m512>::uninit());
            work()
        }
        // SAFETY: the token proves these features.
        unsafe { avx512(work) }
    }

    /// Four vectors are a page of keys, and divide the usual heads.
    #[inline(always)]
    fn float_tile(self, tokens: usize, job: impl TileJob) {
        match tokens {
            1 => job.run::<4, 1, 1>(),
            2 => job.run::<4, 1, 2>(),
            3 => job.run::<4, 1, 3>(),
            4 => job.run::<4, 1, 4>(),
            5 => job.run::<2, 1, 5>(),
            6 => job.run::<2, 1, 6>(),
            7 => job.run::<2, 1, 7>(),
            _ => job.run::<2, 1, 8>(),
        }
    }

    /// Written out, since LLVM leaves the largest tiles as a loop that works out addresses anew.
    #[inline(always)]
    fn add_columns<'a, const C: usize, const V: usize, const T: usize>(
        self,
        sums: &mut [[__m512; V]; T],
        weights: impl Fn(usize, usize) -> __m512,
        inputs: impl Fn(usize) -> &'a [f32; C],
    ) {
        const { assert!(C <= 4) };
        unroll!(for column in [0, 1, 2, 3] {
            if column < C {
                let mut loaded = [self.splat(0.0); V];
                for (vector, loaded) in loaded.iter_mut().enumerate() {
                    *loaded = weights(column, vector);
                }
                for (token, sums) in sums.iter_mut().enumerate() {
                    let input = self.splat(inputs(token)[column]);
                    for vector in 0..V {
                        sums[vector] = self.pin(self.mul_add(loaded[vector], input, sums[vector]));
                    }
                }
            }
        });
    }

    intrinsics! {
        fn pin(x: __m512) -> __m512 { in_register(x) }
        fn prefetch(at: *const u8) { _mm_prefetch::<_MM_HINT_T1>(at.cast()) }
        fn prefetch_near(at: *const u8) { _mm_prefetch::<_MM_HINT_T0>(at.cast()) }

        unsafe fn load(at: *const f32) -> __m512 { _mm512_loadu_ps(at) }
        unsafe fn load_f16(at: *const u16) -> __m512 {
            // The plain intrinsic suppresses exceptions, and that form cannot read memory.
            _mm512_cvt_roundph_ps::<_MM_FROUND_CUR_DIRECTION>(_mm256_loadu_si256(at.cast()))
        }
        unsafe fn load_bf16(at: *const u16) -> __m512 {
            let words = _mm512_cvtepu16_epi32(_mm256_loadu_si256(at.cast()));
            _mm512_castsi512_ps(_mm512_slli_epi32::<16>(words))
        }
        unsafe fn load_ints(at: *const i32) -> __m512i { _mm512_loadu_si512(at.cast()) }
        unsafe fn load_i8(at: *const i8) -> __m512i { _mm512_cvtepi8_epi32(_mm_loadu_si128(at.cast())) }
        unsafe fn store(at: *mut f32, x: __m512) { _mm512_storeu_ps(at, x) }
        unsafe fn store_f16(at: *mut u16, x: __m512) {
            _mm256_storeu_si256(at.cast(), _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(x))
        }
        unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize) {
            for (row, column) in [(0, 0), (0, 8), (8, 0), (8, 8)] {
                let (from, to) = (from.add(row * from_stride + column), to.add(column * to_stride + row));
                Self(()).half().transpose(from, from_stride, to, to_stride);
            }
        }

        fn splat(value: f32) -> __m512 { _mm512_set1_ps(value) }
        fn add(a: __m512, b: __m512) -> __m512 { _mm512_add_ps(a, b) }
        fn sub(a: __m512, b: __m512) -> __m512 { _mm512_sub_ps(a, b) }
        fn mul(a: __m512, b: __m512) -> __m512 { _mm512_mul_ps(a, b) }
        fn div(a: __m512, b: __m512) -> __m512 { _mm512_div_ps(a, b) }
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 { _mm512_fmadd_ps(a, b, c) }
        fn sqrt(x: __m512) -> __m512 { _mm512_sqrt_ps(x) }
        fn floor(x: __m512) -> __m512 { _mm512_roundscale_ps::<_MM_FROUND_TO_NEG_INF>(x) }
        // x86 gives the second operand for a NaN or two zeros, so ask both ways round.
        fn maximum(a: __m512, b: __m512) -> __m512 {
            let larger = _mm512_and_si512(_mm512_castps_si512(_mm512_max_ps(a, b)), _mm512_castps_si512(_mm512_max_ps(b, a)));
            _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_UNORD_Q>(a, b), _mm512_castsi512_ps(larger), _mm512_set1_ps(f32::NAN))
        }
        fn minimum(a: __m512, b: __m512) -> __m512 {
            _mm512_castsi512_ps(_mm512_or_si512(_mm512_castps_si512(_mm512_min_ps(a, b)), _mm512_castps_si512(_mm512_min_ps(b, a))))
        }
        fn at_least(x: __m512, bound: __m512) -> __m512 { _mm512_max_ps(bound, x) }
        fn at_most(x: __m512, bound: __m512) -> __m512 { _mm512_min_ps(bound, x) }
        fn swap_pairs(x: __m512) -> __m512 { _mm512_permute_ps::<0b10_11_00_01>(x) }
        fn sum_lanes(x: __m512) -> f32 {
            let [low, high] = transmute::<__m512, [__m256; 2]>(x);
            Self(()).half().sum_lanes(_mm256_add_ps(low, high))
        }
        fn largest_lane(x: __m512) -> f32 {
            let [low, high] = transmute::<__m512, [__m256; 2]>(x);
            Self(()).half().largest_lane(_mm256_max_ps(low, high))
        }

        fn less(a: __m512, b: __m512) -> __mmask16 { _mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b) }
        fn is_nan(x: __m512) -> __mmask16 { _mm512_cmp_ps_mask::<_CMP_UNORD_Q>(x, x) }
        fn select(mask: __mmask16, yes: __m512, no: __m512) -> __m512 { _mm512_mask_blend_ps(mask, no, yes) }
        fn any(mask: __mmask16) -> bool { mask != 0 }

        fn bits(x: __m512) -> __m512i { _mm512_castps_si512(x) }
        fn with_bits(bits: __m512i) -> __m512 { _mm512_castsi512_ps(bits) }
        fn convert(x: __m512i) -> __m512 { _mm512_cvtepi32_ps(x) }
        fn splat_int(value: i32) -> __m512i { _mm512_set1_epi32(value) }
        fn add_ints(a: __m512i, b: __m512i) -> __m512i { _mm512_add_epi32(a, b) }
        fn mul_ints(a: __m512i, b: __m512i) -> __m512i { _mm512_mullo_epi32(a, b) }
        fn max_ints(a: __m512i, b: __m512i) -> __m512i { _mm512_max_epi32(a, b) }
        fn largest_int(x: __m512i) -> i32 { _mm512_reduce_max_epi32(x) }
        fn and(a: __m512i, b: __m512i) -> __m512i { _mm512_and_si512(a, b) }
        fn xor(a: __m512i, b: __m512i) -> __m512i { _mm512_xor_si512(a, b) }
        fn shift_left(x: __m512i, bits: usize) -> __m512i { _mm512_sll_epi32(x, _mm_cvtsi32_si128(bits as i32)) }
        fn shift_right(x: __m512i, bits: usize) -> __m512i { _mm512_srl_epi32(x, _mm_cvtsi32_si128(bits as i32)) }

        fn look_up(table: &[i8; 16], bytes: __m512i) -> __m512i {
            _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128(table.as_ptr().cast())), bytes)
        }
        fn round_to_bytes(values: &[f32; 32], factor: f32) -> [i8; 32] {
            let mut bytes = [_mm_setzero_si128(); 2];
            for (bytes, values) in bytes.iter_mut().zip(values.as_chunks::<16>().0) {
                let scaled = _mm512_mul_ps(_mm512_loadu_ps(values.as_ptr()), _mm512_set1_ps(factor));
                *bytes = _mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(scaled));
            }
            transmute::<[__m128i; 2], [i8; 32]>(bytes)
        }
        fn sum_halves(bytes: &[i8; 32]) -> [i32; 2] { Self(()).half().sum_halves(bytes) }
    }
}

impl Rotate for Avx512 {
    intrinsics! {
        fn swap_lanes(x: __m512, distance: usize) -> __m512 {
            if distance == 4 { _mm512_shuffle_f32x4::<0b10_11_00_01>(x, x) } else { _mm512_shuffle_f32x4::<0b01_00_11_10>(x, x) }
        }
    }
}

impl Words for Avx512 {
    intrinsics! {
        fn subtract_bytes(bytes: __m512i, amount: i8) -> __m512i { _mm512_sub_epi8(bytes, _mm512_set1_epi8(amount)) }
        fn split_bytes(bytes: __m512i) -> [__m512i; 2] {
            [_mm512_slli_epi16::<8>(bytes), _mm512_and_si512(bytes, _mm512_set1_epi16(!0xFF))]
        }
        fn join_bytes(words: [__m512i; 2]) -> __m512i {
            _mm512_or_si512(_mm512_and_si512(words[0], _mm512_set1_epi16(0xFF)), _mm512_slli_epi16::<8>(words[1]))
        }
        fn add_words(a: __m512i, b: __m512i) -> __m512i { _mm512_add_epi16(a, b) }
        fn sub_words(a: __m512i, b: __m512i) -> __m512i { _mm512_sub_epi16(a, b) }
        fn max_words(a: __m512i, b: __m512i) -> __m512i { _mm512_max_epi16(a, b) }
        fn abs_words(words: __m512i) -> __m512i { _mm512_abs_epi16(words) }
        fn scale_words(words: __m512i, fractions: __m512i) -> __m512i { _mm512_mulhrs_epi16(words, fractions) }
    }
}

impl WordProducts for Avx512 {
    intrinsics! {
        fn add_word_products(sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
            _mm512_dpwssd_epi32(sums, a, b)
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn in_register(mut x: __m512) -> __m512 {
    // SAFETY: the assembly is only a comment.
    unsafe { asm!("/* {0} */", inout(zmm_reg) x, options(nomem, nostack, preserves_flags)) };
    x
}
