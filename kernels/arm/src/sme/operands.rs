//! Laying out both sides of a product for outer products, on NEON, where arithmetic is faster than
//! in streaming mode. Each side becomes f32, with a column's values side by side.

use std::arch::aarch64::*;

use siskin_kernels::generic::products::widen::Widen;
use siskin_kernels::simd::Simd;
use siskin_kernels::{Rows, intrinsics};

use crate::neon::Neon;

/// Writes rows as `[column][row]`.
pub(super) fn transpose(rows: Rows<'_>, tile: &mut [f32]) {
    let (count, columns) = (rows.count(), rows.columns());
    let tile = &mut tile[..count * columns];
    let [square_rows, square_columns] = [count, columns].map(|len| len - len % Neon::LANES);
    for column in (0..square_columns).step_by(Neon::LANES) {
        for row in (0..square_rows).step_by(Neon::LANES) {
            // SAFETY: the square lies within the rows, and its transpose within the tile.
            unsafe {
                let from = rows.as_ptr().add(row * rows.stride() + column);
                let to = tile.as_mut_ptr().add(column * count + row);
                Neon.transpose(from, rows.stride(), to, count);
            }
        }
    }
    for row in 0..count {
        let done = if row < square_rows { square_columns } else { 0 };
        for (column, &value) in rows.row(row).iter().enumerate().skip(done) {
            tile[column * count + row] = value;
        }
    }
}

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
