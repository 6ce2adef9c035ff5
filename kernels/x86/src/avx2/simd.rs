//! Vectors of eight lanes, in sixteen registers.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute};

use siskin_kernels::generic::products::rotated::Rotate;
use siskin_kernels::intrinsics;
use siskin_kernels::simd::{Simd, TileJob, WordProducts, Words};

use super::Avx2;

/// Folds eight lanes into the first, with a 128-bit operation.
macro_rules! across {
    ($op:expr, $x:expr) => {{
        let four = $op(_mm256_castps256_ps128($x), _mm256_extractf128_ps::<1>($x));
        let two = $op(four, _mm_movehl_ps(four, four));
        _mm_cvtss_f32($op(two, _mm_movehdup_ps(two)))
    }};
}

impl Simd for Avx2 {
    const LANES: usize = 8;
    const FLOAT_TILE_TOKENS: usize = 6;
    type Floats = __m256;
    type Ints = __m256i;
    type Mask = __m256;

    #[inline(always)]
    fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            // LLVM aligns its spills only in a frame that is aligned already.
            std::hint::black_box(&mut MaybeUninit::<__m256>::uninit());
            work()
        }
        // SAFETY: the token proves these features.
        unsafe { avx2(work) }
    }

    /// Two multiply-adds start in each cycle and take four, so a tile needs eight sums or more.
    #[inline(always)]
    fn float_tile(self, tokens: usize, job: impl TileJob) {
        match tokens {
            1 => job.run::<8, 2, 1>(),
            2 => job.run::<4, 2, 2>(),
            3 => job.run::<4, 2, 3>(),
            4 => job.run::<2, 2, 4>(),
            5 => job.run::<2, 2, 5>(),
            _ => job.run::<2, 2, 6>(),
        }
    }

    intrinsics! {
        fn pin(x: __m256) -> __m256 { in_register(x) }
        fn prefetch(at: *const u8) { _mm_prefetch::<_MM_HINT_T1>(at.cast()) }
        fn prefetch_near(at: *const u8) { _mm_prefetch::<_MM_HINT_T0>(at.cast()) }

        unsafe fn load(at: *const f32) -> __m256 { _mm256_loadu_ps(at) }
        unsafe fn load_f16(at: *const u16) -> __m256 { _mm256_cvtph_ps(_mm_loadu_si128(at.cast())) }
        unsafe fn load_bf16(at: *const u16) -> __m256 {
            let words = _mm256_cvtepu16_epi32(_mm_loadu_si128(at.cast()));
            _mm256_castsi256_ps(_mm256_slli_epi32::<16>(words))
        }
        unsafe fn load_ints(at: *const i32) -> __m256i { _mm256_loadu_si256(at.cast()) }
        unsafe fn load_i8(at: *const i8) -> __m256i { _mm256_cvtepi8_epi32(_mm_loadl_epi64(at.cast())) }
        unsafe fn store(at: *mut f32, x: __m256) { _mm256_storeu_ps(at, x) }
        unsafe fn store_f16(at: *mut u16, x: __m256) {
            _mm_storeu_si128(at.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(x))
        }
        unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize) {
            // Loading rows r and r + 4 together leaves two squares of four, side by side.
            for column in [0, 4] {
                let mut rows = [_mm256_setzero_ps(); 4];
                for (row, lanes) in rows.iter_mut().enumerate() {
                    let at = from.add(row * from_stride + column);
                    *lanes = _mm256_loadu2_m128(at.add(4 * from_stride), at);
                }
                let [a, b, c, d] = rows;
                let low = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                let high = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
                for (column, (ab, cd)) in [(column, low), (column + 2, high)] {
                    _mm256_storeu_ps(to.add(column * to_stride), _mm256_shuffle_ps::<0x44>(ab, cd));
                    _mm256_storeu_ps(to.add((column + 1) * to_stride), _mm256_shuffle_ps::<0xEE>(ab, cd));
                }
            }
        }

        fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
        fn add(a: __m256, b: __m256) -> __m256 { _mm256_add_ps(a, b) }
        fn sub(a: __m256, b: __m256) -> __m256 { _mm256_sub_ps(a, b) }
        fn mul(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn div(a: __m256, b: __m256) -> __m256 { _mm256_div_ps(a, b) }
        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 { _mm256_fmadd_ps(a, b, c) }
        fn sqrt(x: __m256) -> __m256 { _mm256_sqrt_ps(x) }
        fn floor(x: __m256) -> __m256 { _mm256_floor_ps(x) }
        // x86 gives the second operand for a NaN or two zeros, so ask both ways round.
        fn maximum(a: __m256, b: __m256) -> __m256 {
            let larger = _mm256_and_ps(_mm256_max_ps(a, b), _mm256_max_ps(b, a));
            _mm256_or_ps(larger, _mm256_cmp_ps::<_CMP_UNORD_Q>(a, b))
        }
        fn minimum(a: __m256, b: __m256) -> __m256 { _mm256_or_ps(_mm256_min_ps(a, b), _mm256_min_ps(b, a)) }
        fn at_least(x: __m256, bound: __m256) -> __m256 { _mm256_max_ps(bound, x) }
        fn at_most(x: __m256, bound: __m256) -> __m256 { _mm256_min_ps(bound, x) }
        fn swap_pairs(x: __m256) -> __m256 { _mm256_permute_ps::<0b10_11_00_01>(x) }
        fn sum_lanes(x: __m256) -> f32 { across!(_mm_add_ps, x) }
        fn largest_lane(x: __m256) -> f32 { across!(_mm_max_ps, x) }

        fn less(a: __m256, b: __m256) -> __m256 { _mm256_cmp_ps::<_CMP_LT_OQ>(a, b) }
        fn is_nan(x: __m256) -> __m256 { _mm256_cmp_ps::<_CMP_UNORD_Q>(x, x) }
        fn select(mask: __m256, yes: __m256, no: __m256) -> __m256 { _mm256_blendv_ps(no, yes, mask) }
        fn any(mask: __m256) -> bool { _mm256_movemask_ps(mask) != 0 }

        fn bits(x: __m256) -> __m256i { _mm256_castps_si256(x) }
        fn with_bits(bits: __m256i) -> __m256 { _mm256_castsi256_ps(bits) }
        fn convert(x: __m256i) -> __m256 { _mm256_cvtepi32_ps(x) }
        fn splat_int(value: i32) -> __m256i { _mm256_set1_epi32(value) }
        fn add_ints(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi32(a, b) }
        fn mul_ints(a: __m256i, b: __m256i) -> __m256i { _mm256_mullo_epi32(a, b) }
        fn max_ints(a: __m256i, b: __m256i) -> __m256i { _mm256_max_epi32(a, b) }
        fn largest_int(x: __m256i) -> i32 {
            let four = _mm_max_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256::<1>(x));
            let two = _mm_max_epi32(four, _mm_shuffle_epi32::<0b01_00_11_10>(four));
            _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_shuffle_epi32::<0b10_11_00_01>(two)))
        }
        fn and(a: __m256i, b: __m256i) -> __m256i { _mm256_and_si256(a, b) }
        fn xor(a: __m256i, b: __m256i) -> __m256i { _mm256_xor_si256(a, b) }
        fn shift_left(x: __m256i, bits: usize) -> __m256i { _mm256_sll_epi32(x, _mm_cvtsi32_si128(bits as i32)) }
        fn shift_right(x: __m256i, bits: usize) -> __m256i { _mm256_srl_epi32(x, _mm_cvtsi32_si128(bits as i32)) }

        fn look_up(table: &[i8; 16], bytes: __m256i) -> __m256i {
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast())), bytes)
        }
        fn round_to_bytes(values: &[f32; 32], factor: f32) -> [i8; 32] {
            let mut rounded = [_mm256_setzero_si256(); 4];
            for (lanes, values) in rounded.iter_mut().zip(values.as_chunks::<8>().0) {
                *lanes = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(values.as_ptr()), _mm256_set1_ps(factor)));
            }
            // Packing works within each half of a register, which interleaves the groups of four.
            let [a, b, c, d] = rounded;
            let dealt = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let in_order = _mm256_permutevar8x32_epi32(dealt, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            transmute::<__m256i, [i8; 32]>(in_order)
        }
        fn sum_halves(bytes: &[i8; 32]) -> [i32; 2] {
            let [first, second] = Self(()).sum_alternate_pairs(bytes);
            [i32::from(first[0] + first[1]), i32::from(second[0] + second[1])]
        }
    }
}

impl Rotate for Avx2 {
    intrinsics! {
        fn swap_lanes(x: __m256, _distance: usize) -> __m256 { _mm256_permute2f128_ps::<1>(x, x) }
    }
}

impl Words for Avx2 {
    intrinsics! {
        fn subtract_bytes(bytes: __m256i, amount: i8) -> __m256i { _mm256_sub_epi8(bytes, _mm256_set1_epi8(amount)) }
        fn split_bytes(bytes: __m256i) -> [__m256i; 2] {
            [_mm256_slli_epi16::<8>(bytes), _mm256_and_si256(bytes, _mm256_set1_epi16(!0xFF))]
        }
        fn join_bytes(words: [__m256i; 2]) -> __m256i {
            _mm256_or_si256(_mm256_and_si256(words[0], _mm256_set1_epi16(0xFF)), _mm256_slli_epi16::<8>(words[1]))
        }
        fn add_words(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi16(a, b) }
        fn sub_words(a: __m256i, b: __m256i) -> __m256i { _mm256_sub_epi16(a, b) }
        fn max_words(a: __m256i, b: __m256i) -> __m256i { _mm256_max_epi16(a, b) }
        fn abs_words(words: __m256i) -> __m256i { _mm256_abs_epi16(words) }
        fn scale_words(words: __m256i, fractions: __m256i) -> __m256i { _mm256_mulhrs_epi16(words, fractions) }
    }
}

impl WordProducts for Avx2 {
    intrinsics! {
        fn add_word_products(sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
            _mm256_add_epi32(sums, _mm256_madd_epi16(a, b))
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn in_register(mut x: __m256) -> __m256 {
    // SAFETY: the assembly is only a comment.
    unsafe { asm!("/* {0} */", inout(ymm_reg) x, options(nomem, nostack, preserves_flags)) };
    x
}
