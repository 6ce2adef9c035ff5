//! The commonest inner loops of the `neon` tier, which LLVM does not order well for Cortex-A53.

use std::arch::aarch64::*;
use std::arch::asm;

use siskin_kernels::packed::LINE_BYTES;

use super::dot::{Pairs, Words};

/// Calls a macro of the assembly that leaves 16-bit sums, listing any extra registers it clobbers.
macro_rules! small_sums {
    ($name:literal, $lines:ident, $inputs:ident, $mask:literal, $($spoilt:tt),*) => {{
        let (a, b, c, d, e, f, g, h);
        // SAFETY: it reads the two arrays, and otherwise touches only its registers.
        unsafe {
            asm!(
                include_str!("groups.s"),
                $name,
                in("x9") $lines, in("x10") $inputs, in("v8") vdupq_n_u8($mask),
                $(out($spoilt) _,)*
                out("v0") _, out("v1") _, out("v2") _,
                out("v4") _, out("v5") _, out("v6") _, out("v7") _,
                out("v16") _, out("v17") _, out("v18") _, out("v19") _,
                out("v20") _, out("v21") _, out("v22") _, out("v23") _,
                out("v24") a, out("v25") b, out("v26") c, out("v27") d,
                out("v28") e, out("v29") f, out("v30") g, out("v31") h,
                options(raw, readonly, nostack, preserves_flags),
            );
        }
        [[a, b], [c, d], [e, f], [g, h]]
    }};
}

/// The sums of a run of 4-bit codes.
#[inline(always)]
pub(super) fn sum_nibbles(lines: &[[u8; LINE_BYTES]; 4], inputs: &[i8; 32]) -> [Words; 4] {
    small_sums!("sum_nibbles", lines, inputs, 0x0F, "v3")
}

/// The sums of half a run of 6-bit codes.
#[inline(always)]
pub(super) fn sum_sixes(lines: &[[u8; LINE_BYTES]; 3], inputs: &[i8; 16]) -> [Words; 4] {
    small_sums!("sum_sixes", lines, inputs, 0x3F, "v9", "v10", "v11", "v12")
}

/// The sums of a run of signed bytes.
#[inline(always)]
pub(super) fn sum_bytes(lines: &[[u8; LINE_BYTES]; 8], inputs: &[i8; 32]) -> [Pairs; 4] {
    let (a, b, c, d, e, f, g, h);
    // SAFETY: it reads the two arrays, and otherwise touches only its registers.
    unsafe {
        asm!(
            include_str!("groups.s"),
            "sum_bytes",
            in("x9") lines,
            in("x10") inputs,
            out("v0") _, out("v1") _, out("v2") _,
            out("v4") _, out("v5") _, out("v6") _, out("v7") _,
            out("v8") a, out("v9") b, out("v10") c, out("v11") d,
            out("v12") e, out("v13") f, out("v14") g, out("v15") h,
            out("v16") _, out("v17") _, out("v18") _, out("v19") _,
            out("v24") _, out("v25") _, out("v26") _, out("v27") _,
            out("v28") _, out("v29") _, out("v30") _, out("v31") _,
            options(raw, readonly, nostack, preserves_flags),
        );
    }
    [[a, b], [c, d], [e, f], [g, h]]
}
