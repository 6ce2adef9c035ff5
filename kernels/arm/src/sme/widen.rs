//! Widening weights for outer products, on NEON, where arithmetic is faster than in streaming mode.

use std::arch::aarch64::*;

use siskin_kernels::generic::products::widen::Widen;

use siskin_kernels::intrinsics;

use crate::neon::Neon;

impl Widen for Neon {
    intrinsics! {
        fn subtract_bytes(bytes: int32x4_t, amount: i8) -> int32x4_t {
            vreinterpretq_s32_s8(vsubq_s8(vreinterpretq_s8_s32(bytes), vdupq_n_s8(amount)))
        }

        // At the top of an empty lane, the byte is a signed number with 24 bits of fraction.
        fn byte_to_float(bytes: int32x4_t, byte: usize) -> float32x4_t {
            let picks = [0, 4, 8, 12].map(|lane| [u8::MAX, u8::MAX, u8::MAX, lane + byte as u8]);
            let tops = vqtbl1q_s8(vreinterpretq_s8_s32(bytes), vld1q_u8(picks.as_flattened().as_ptr()));
            vcvtq_n_f32_s32::<24>(vreinterpretq_s32_s8(tops))
        }
    }
}
