//! The assembly, and the one way to call it.

#[cfg(test)]
mod tests;

use std::ffi::c_void;

/// Assembles the files in order, as ARM code whatever the target's default is.
macro_rules! assemble {
    ($($line:expr),* $(,)?) => {
        std::arch::global_asm!(
            ".pushsection .text.siskin_armv7, \"ax\", %progbits",
            ".syntax unified",
            ".arch armv7-a",
            ".fpu neon",
            ".arm",
            $($line,)*
            include_str!("common.s"),
            include_str!("layouts.s"),
            include_str!("products.s"),
            include_str!("dotprod.s"),
            include_str!("quantise.s"),
            include_str!("floats.s"),
            include_str!("lanes.s"),
            include_str!("math.s"),
            include_str!("elementwise.s"),
            include_str!("rows.s"),
            include_str!("tiers.s"),
            ".popsection",
            options(raw),
        );
    };
}

#[cfg(not(test))]
assemble!(".set LISTS_KERNELS, 0");
#[cfg(test)]
assemble!(".set LISTS_KERNELS, 1", include_str!("tests.s"));

/// The signature of every kernel: results, two operands, a count and options. See `common.s`.
pub(crate) type Entry =
    unsafe extern "C" fn(*mut c_void, *const c_void, *const c_void, usize, *const c_void);

/// A kernel of the assembly.
#[derive(Clone, Copy)]
pub(crate) struct Kernel(pub Entry);

impl Kernel {
    /// Runs the kernel, unless `count` is 0.
    ///
    /// # Safety
    /// The CPU has the kernel's tier, and the pointers and options are as its comment asks.
    #[inline(always)]
    pub unsafe fn call<R, A, B, O>(
        self,
        results: *mut R,
        (first, second): (*const A, *const B),
        count: usize,
        options: *const O,
    ) {
        if count > 0 {
            // SAFETY: the caller vouches for everything.
            unsafe { self.0(results.cast(), first.cast(), second.cast(), count, options.cast()) }
        }
    }
}

/// What a kernel gets for an operand or options that it does not take.
pub(crate) const UNUSED: *const c_void = std::ptr::null();

/// The kernel whose name is these parts, joined.
macro_rules! kernel {
    ($($part:expr),+) => {{
        use std::ffi::c_void;
        unsafe extern "C" {
            #[link_name = concat!("siskin_neon_", $($part),+)]
            fn entry(_: *mut c_void, _: *const c_void, _: *const c_void, _: usize, _: *const c_void);
        }
        $crate::asm::Kernel(entry)
    }};
}

/// A token's own copy of a kernel that converts f16.
macro_rules! tier_kernel {
    ($token:expr, $($part:expr),+) => {
        if $token.has_vfpv4 {
            $crate::asm::kernel!($($part),+, "_vfpv4")
        } else {
            $crate::asm::kernel!($($part),+, "_base")
        }
    };
}

pub(crate) use {kernel, tier_kernel};
