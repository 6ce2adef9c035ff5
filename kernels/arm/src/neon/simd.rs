//! Vectors of four lanes, in thirty-two registers.

use std::arch::aarch64::*;
use std::arch::asm;
use std::mem::transmute;

use siskin_kernels::generic::products::rotated::Rotate;
use siskin_kernels::generic::products::strip::Step;
use siskin_kernels::intrinsics;
use siskin_kernels::simd::{Field, Simd, TileJob, Words};

use super::{Neon, array};

impl Simd for Neon {
    const LANES: usize = 4;
    const FLOAT_TILE_TOKENS: usize = 5;
    /// A conversion takes as long as two multiply-adds, on the same pipes.
    const WIDEN_FROM: usize = 16;
    const WIDEN_WEIGHTS_FROM: usize = Self::WIDEN_FROM;
    type Floats = float32x4_t;
    type Ints = int32x4_t;
    type Mask = uint32x4_t;

    #[inline(never)]
    fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn float_tile(self, tokens: usize, job: impl TileJob) {
        match tokens {
            1 => job.run::<16, 4, 1>(),
            2 => job.run::<8, 4, 2>(),
            3 => job.run::<4, 4, 3>(),
            4 => job.run::<4, 4, 4>(),
            _ => job.run::<4, 4, 5>(),
        }
    }

    /// Multiplies by lanes, so that one load brings four inputs.
    #[inline(always)]
    fn add_columns<'a, const C: usize, const V: usize, const T: usize>(
        self,
        sums: &mut [[float32x4_t; V]; T],
        weights: impl Fn(usize, usize) -> float32x4_t,
        inputs: impl Fn(usize) -> &'a [f32; C],
    ) {
        let mut lanes = [self.splat(0.0); T];
        for (token, lanes) in lanes.iter_mut().enumerate() {
            let inputs = inputs(token);
            *lanes = match inputs.first_chunk::<4>() {
                // SAFETY: the array is one vector long.
                Some(four) => unsafe { self.load(four.as_ptr()) },
                None => self.splat(inputs[0]),
            };
        }
        siskin_kernels::unroll!(for column in [0, 1, 2, 3] {
            for vector in 0..if column < C { V } else { 0 } {
                let weights = weights(column, vector);
                for (sums, lanes) in sums.iter_mut().zip(lanes) {
                    sums[vector] =
                        self.mul_add(weights, self.repeat_lane(lanes, column), sums[vector]);
                }
            }
        });
    }

    /// The offsets are in the instructions, which share one address.
    #[inline(always)]
    fn prefetch_lines(self, at: *const u8, lines: usize) {
        macro_rules! each {
            ($($line:literal),*) => {$(if $line < lines {
                // SAFETY: a prefetch changes nothing, and never faults.
                unsafe {
                    asm!("prfm pldl2keep, [{0}, #{1}]", in(reg) at, const 64 * $line, options(readonly, nostack, preserves_flags));
                }
            })*};
        }
        each!(0, 1, 2, 3);
    }

    /// One load serves both, since LLVM merges the two.
    #[inline(always)]
    unsafe fn load_f16_of_two(self, at: *const u16, is_second: bool) -> float32x4_t {
        // SAFETY: the caller vouches for both vectors.
        unsafe {
            let both = vld1q_u16(at.sub(usize::from(is_second) * Self::LANES));
            let both = vreinterpretq_u16_f32(self.opaque(vreinterpretq_f32_u16(both)));
            self.widen_halves(both)[usize::from(is_second)]
        }
    }

    /// Widens eight bytes at a time.
    #[inline(always)]
    unsafe fn load_i8_vectors<const V: usize>(self, at: *const i8) -> [int32x4_t; V] {
        const { assert!(V.is_multiple_of(2)) };
        let mut vectors = [self.splat_int(0); V];
        for (index, pair) in vectors.as_chunks_mut().0.iter_mut().enumerate() {
            // SAFETY: the caller vouches for `V` vectors.
            *pair = unsafe {
                let words = vmovl_s8(vld1_s8(at.add(8 * index)));
                [vmovl_s16(vget_low_s16(words)), vmovl_high_s16(words)]
            };
        }
        vectors
    }

    intrinsics! {
        fn prefetch(at: *const u8) { asm!("prfm pldl2keep, [{0}]", in(reg) at, options(readonly, nostack, preserves_flags)) }
        fn prefetch_near(at: *const u8) { asm!("prfm pldl1keep, [{0}]", in(reg) at, options(readonly, nostack, preserves_flags)) }

        unsafe fn load(at: *const f32) -> float32x4_t { vld1q_f32(at) }
        unsafe fn load_f16(at: *const u16) -> float32x4_t { vcvt_f32_f16(transmute::<uint16x4_t, float16x4_t>(vld1_u16(at))) }
        unsafe fn load_bf16(at: *const u16) -> float32x4_t { vreinterpretq_f32_u32(vshll_n_u16::<16>(vld1_u16(at))) }
        unsafe fn load_ints(at: *const i32) -> int32x4_t { vld1q_s32(at) }
        unsafe fn load_i8(at: *const i8) -> int32x4_t {
            let bytes = vreinterpret_s8_s32(vdup_n_s32(at.cast::<i32>().read_unaligned()));
            vmovl_s16(vget_low_s16(vmovl_s8(bytes)))
        }
        unsafe fn store(at: *mut f32, x: float32x4_t) { vst1q_f32(at, x) }
        unsafe fn store_f16(at: *mut u16, x: float32x4_t) { vst1_u16(at, transmute::<float16x4_t, uint16x4_t>(vcvt_f16_f32(x))) }
        unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize) {
            let [a, b, c, d] = array(|row| vld1q_f32(from.add(row * from_stride)));
            let (ac, bd) = (vzipq_f32(a, c), vzipq_f32(b, d));
            let (low, high) = (vzipq_f32(ac.0, bd.0), vzipq_f32(ac.1, bd.1));
            for (column, lanes) in [low.0, low.1, high.0, high.1].into_iter().enumerate() {
                vst1q_f32(to.add(column * to_stride), lanes);
            }
        }

        fn splat(value: f32) -> float32x4_t { vdupq_n_f32(value) }
        fn add(a: float32x4_t, b: float32x4_t) -> float32x4_t { vaddq_f32(a, b) }
        fn sub(a: float32x4_t, b: float32x4_t) -> float32x4_t { vsubq_f32(a, b) }
        fn mul(a: float32x4_t, b: float32x4_t) -> float32x4_t { vmulq_f32(a, b) }
        fn div(a: float32x4_t, b: float32x4_t) -> float32x4_t { vdivq_f32(a, b) }
        fn mul_add(a: float32x4_t, b: float32x4_t, c: float32x4_t) -> float32x4_t { vfmaq_f32(c, a, b) }
        fn sqrt(x: float32x4_t) -> float32x4_t { vsqrtq_f32(x) }
        fn floor(x: float32x4_t) -> float32x4_t { vrndmq_f32(x) }
        fn maximum(a: float32x4_t, b: float32x4_t) -> float32x4_t { vmaxq_f32(a, b) }
        fn minimum(a: float32x4_t, b: float32x4_t) -> float32x4_t { vminq_f32(a, b) }
        fn at_least(x: float32x4_t, bound: float32x4_t) -> float32x4_t { vmaxq_f32(x, bound) }
        fn at_most(x: float32x4_t, bound: float32x4_t) -> float32x4_t { vminq_f32(x, bound) }
        fn swap_pairs(x: float32x4_t) -> float32x4_t { vrev64q_f32(x) }
        fn sum_lanes(x: float32x4_t) -> f32 { vaddvq_f32(x) }
        fn largest_lane(x: float32x4_t) -> f32 { vmaxvq_f32(x) }

        fn less(a: float32x4_t, b: float32x4_t) -> uint32x4_t { vcltq_f32(a, b) }
        fn is_nan(x: float32x4_t) -> uint32x4_t { vmvnq_u32(vceqq_f32(x, x)) }
        fn select(mask: uint32x4_t, yes: float32x4_t, no: float32x4_t) -> float32x4_t { vbslq_f32(mask, yes, no) }
        fn any(mask: uint32x4_t) -> bool { vmaxvq_u32(mask) != 0 }

        fn bits(x: float32x4_t) -> int32x4_t { vreinterpretq_s32_f32(x) }
        fn with_bits(bits: int32x4_t) -> float32x4_t { vreinterpretq_f32_s32(bits) }
        fn convert(x: int32x4_t) -> float32x4_t { vcvtq_f32_s32(x) }
        fn splat_int(value: i32) -> int32x4_t { vdupq_n_s32(value) }
        fn add_ints(a: int32x4_t, b: int32x4_t) -> int32x4_t { vaddq_s32(a, b) }
        fn mul_ints(a: int32x4_t, b: int32x4_t) -> int32x4_t { vmulq_s32(a, b) }
        fn max_ints(a: int32x4_t, b: int32x4_t) -> int32x4_t { vmaxq_s32(a, b) }
        fn largest_int(x: int32x4_t) -> i32 { vmaxvq_s32(x) }
        fn and(a: int32x4_t, b: int32x4_t) -> int32x4_t { vandq_s32(a, b) }
        fn xor(a: int32x4_t, b: int32x4_t) -> int32x4_t { veorq_s32(a, b) }
        fn shift_left(x: int32x4_t, bits: usize) -> int32x4_t { vshlq_s32(x, vdupq_n_s32(bits as i32)) }
        fn shift_right(x: int32x4_t, bits: usize) -> int32x4_t {
            vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(x), vdupq_n_s32(-(bits as i32))))
        }

        // Shifting bytes, not lanes, spares the mask for a field at the top.
        fn field(field: Field<int32x4_t>, to: usize) -> int32x4_t {
            let moved = Self.move_field(field, to);
            let clean = field.from + field.bits == 8 && to == 0;
            vreinterpretq_s32_u8(if clean { moved } else { vandq_u8(moved, Self.mask(field.bits, to)) })
        }
        // Inserting the low field overwrites whatever lies below the high one.
        fn stack_fields(low: Field<int32x4_t>, high: Field<int32x4_t>) -> int32x4_t {
            let mut codes = Self.move_field(high, low.bits);
            if high.from + high.bits < 8 {
                codes = vandq_u8(codes, Self.mask(high.bits, low.bits));
            }
            match (low.bits, low.from) {
                (4, 4) => codes = vsriq_n_u8::<4>(codes, vreinterpretq_u8_s32(low.bytes)),
                (2, 6) => codes = vsriq_n_u8::<6>(codes, vreinterpretq_u8_s32(low.bytes)),
                // LLVM splits the intrinsic for this into several instructions.
                _ => asm!(
                    "bit {0:v}.16b, {1:v}.16b, {2:v}.16b",
                    inout(vreg) codes, in(vreg) Self.move_field(low, 0), in(vreg) Self.mask(low.bits, 0),
                    options(pure, nomem, nostack, preserves_flags),
                ),
            }
            vreinterpretq_s32_u8(codes)
        }
        fn stack_tops(bytes: [int32x4_t; 3]) -> int32x4_t {
            let [mut tops, middle, low] = bytes;
            // LLVM splits the intrinsic for this into several instructions.
            asm!("sri {0:v}.16b, {1:v}.16b, #2", inout(vreg) tops, in(vreg) middle, options(pure, nomem, nostack, preserves_flags));
            asm!("sri {0:v}.16b, {1:v}.16b, #4", inout(vreg) tops, in(vreg) low, options(pure, nomem, nostack, preserves_flags));
            Self.field(Field { bytes: tops, bits: 6, from: 2 }, 0)
        }
        fn look_up(table: &[i8; 16], bytes: int32x4_t) -> int32x4_t {
            vreinterpretq_s32_s8(vqtbl1q_s8(vld1q_s8(table.as_ptr()), vreinterpretq_u8_s32(bytes)))
        }
        fn round_to_bytes(values: &[f32; 32], factor: f32) -> [i8; 32] {
            let four = |at: usize| vreinterpretq_s16_s32(vcvtnq_s32_f32(vmulq_n_f32(vld1q_f32(values.as_ptr().add(at)), factor)));
            let eight = |at: usize| vreinterpretq_s8_s16(vuzp1q_s16(four(at), four(at + 4)));
            transmute::<[int8x16_t; 2], [i8; 32]>([vuzp1q_s8(eight(0), eight(8)), vuzp1q_s8(eight(16), eight(24))])
        }
        fn sum_halves(bytes: &[i8; 32]) -> [i32; 2] {
            array(|half| i32::from(vaddlvq_s8(vld1q_s8(bytes.as_ptr().add(16 * half)))))
        }
    }
}

/// Applies an operation on words to vectors that are typed as lanes.
macro_rules! on_words {
    ($operation:ident($($vector:expr),*)) => {
        vreinterpretq_s32_s16($operation($(vreinterpretq_s16_s32($vector)),*))
    };
}

impl Rotate for Neon {}

impl Words for Neon {
    intrinsics! {
        fn subtract_bytes(bytes: int32x4_t, amount: i8) -> int32x4_t {
            vreinterpretq_s32_s8(vsubq_s8(vreinterpretq_s8_s32(bytes), vdupq_n_s8(amount)))
        }
        fn split_bytes(bytes: int32x4_t) -> [int32x4_t; 2] {
            let words = vreinterpretq_s16_s32(bytes);
            [vreinterpretq_s32_s16(vshlq_n_s16::<8>(words)), vreinterpretq_s32_s16(vandq_s16(words, vdupq_n_s16(!0xFF)))]
        }
        fn join_bytes(words: [int32x4_t; 2]) -> int32x4_t {
            vreinterpretq_s32_s8(vtrn1q_s8(vreinterpretq_s8_s32(words[0]), vreinterpretq_s8_s32(words[1])))
        }
        fn add_words(a: int32x4_t, b: int32x4_t) -> int32x4_t { on_words!(vaddq_s16(a, b)) }
        fn sub_words(a: int32x4_t, b: int32x4_t) -> int32x4_t { on_words!(vsubq_s16(a, b)) }
        fn max_words(a: int32x4_t, b: int32x4_t) -> int32x4_t { on_words!(vmaxq_s16(a, b)) }
        fn abs_words(words: int32x4_t) -> int32x4_t { on_words!(vabsq_s16(words)) }
        fn scale_words(words: int32x4_t, fractions: int32x4_t) -> int32x4_t { on_words!(vqrdmulhq_s16(words, fractions)) }
    }
}

impl Neon {
    /// The sums that a group starts from.
    #[inline(always)]
    pub(crate) fn start<const V: usize, const T: usize>(
        self,
        starts: Option<&[u32; T]>,
    ) -> [[int32x4_t; V]; T] {
        let mut sums = [[self.splat_int(0); V]; T];
        let Some(starts) = starts else { return sums };
        for (token, sums) in sums.iter_mut().enumerate() {
            *sums = match starts.first_chunk::<4>() {
                Some(four) => {
                    let four = self.opaque(self.with_bits(self.sixteen(bytemuck::cast_ref(four))));
                    [self.bits(self.repeat_lane(four, token)); V]
                }
                None => {
                    [self.bits(self.repeat_lane(self.opaque(self.first_lane(starts[token])), 0)); V]
                }
            };
        }
        sums
    }

    intrinsics! {
        // Keeps LLVM from turning a load and its lanes into a load and an address for each lane.
        pub fn opaque(x: float32x4_t) -> float32x4_t {
            let mut x = x;
            asm!("/* {0:v} */", inout(vreg) x, options(pure, nomem, nostack, preserves_flags));
            x
        }
        pub fn widen_halves(halves: uint16x8_t) -> [float32x4_t; 2] {
            let widen = |four| vcvt_f32_f16(transmute::<uint16x4_t, float16x4_t>(four));
            [widen(vget_low_u16(halves)), widen(vget_high_u16(halves))]
        }
        fn first_lane(bits: u32) -> float32x4_t { vsetq_lane_f32::<0>(f32::from_bits(bits), vdupq_n_f32(0.0)) }
        pub fn sixteen(bytes: &[i8; 16]) -> int32x4_t { vreinterpretq_s32_s8(vld1q_s8(bytes.as_ptr())) }
        pub fn four(lanes: &[i32; 4]) -> int32x4_t { vld1q_s32(lanes.as_ptr()) }
        pub fn eight_rows(step: &Step, row: usize) -> [int32x4_t; 2] {
            let rows = &step[row..][..8];
            [vld1q_s32(rows.as_ptr()), vld1q_s32(rows.as_ptr().add(4))]
        }
        fn mask(bits: usize, at: usize) -> uint8x16_t { vdupq_n_u8((((1u32 << bits) - 1) << at) as u8) }
        fn move_field(field: Field<int32x4_t>, to: usize) -> uint8x16_t {
            let bytes = vreinterpretq_u8_s32(field.bytes);
            if field.from == to { bytes } else { vshlq_u8(bytes, vdupq_n_s8(to as i8 - field.from as i8)) }
        }
        pub fn repeat_lane(x: float32x4_t, lane: usize) -> float32x4_t {
            match lane {
                0 => vdupq_laneq_f32::<0>(x),
                1 => vdupq_laneq_f32::<1>(x),
                2 => vdupq_laneq_f32::<2>(x),
                _ => vdupq_laneq_f32::<3>(x),
            }
        }
    }
}
