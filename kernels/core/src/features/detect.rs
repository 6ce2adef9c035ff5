//! Asks the operating system what the CPU has.
//!
//! The standard library is asked wherever stable Rust allows, since it masks a chip that misreports.
//! SME and all of ARMv7 come from Linux's auxiliary vector (Android's too) or from Apple's `sysctl`.

use super::Features;

pub(super) fn running_cpu() -> Features {
    let answers: &[(Features, bool)] = &cfg_select! {
        target_arch = "x86_64" => [
            (Features::AVX2, is_x86_feature_detected!("avx2")),
            (Features::FMA, is_x86_feature_detected!("fma")),
            (Features::F16C, is_x86_feature_detected!("f16c")),
            (Features::AVX_VNNI, is_x86_feature_detected!("avxvnni")),
            (Features::AVX512_F, is_x86_feature_detected!("avx512f")),
            (Features::AVX512_BW, is_x86_feature_detected!("avx512bw")),
            (Features::AVX512_VL, is_x86_feature_detected!("avx512vl")),
            (Features::AVX512_VNNI, is_x86_feature_detected!("avx512vnni")),
        ],
        target_arch = "aarch64" => [
            (Features::NEON, std::arch::is_aarch64_feature_detected!("neon")),
            (Features::DOTPROD, std::arch::is_aarch64_feature_detected!("dotprod")),
            (Features::I8MM, std::arch::is_aarch64_feature_detected!("i8mm")),
            (Features::SME, linux::has(linux::HWCAP2, 23) || apple::has(c"hw.optional.arm.FEAT_SME")),
            (Features::SME2, linux::has(linux::HWCAP2, 37) || apple::has(c"hw.optional.arm.FEAT_SME2")),
        ],
        target_arch = "arm" => [
            (Features::ARMV7_NEON, linux::has(linux::HWCAP, 12)),
            (Features::VFPV4, linux::has(linux::HWCAP, 16)),
        ],
        _ => [],
    };
    let present = answers.iter().filter(|(_, present)| *present);
    present.fold(Features::NONE, |set, (feature, _)| set.with(*feature))
}

#[cfg(any(target_arch = "aarch64", target_arch = "arm"))]
mod linux {
    use std::ffi::c_ulong;

    #[cfg(target_arch = "arm")]
    pub const HWCAP: c_ulong = 16;
    #[cfg(target_arch = "aarch64")]
    pub const HWCAP2: c_ulong = 26;

    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn has(entry: c_ulong, bit: u32) -> bool {
        // SAFETY: glibc, musl and Bionic declare it so, and it answers 0 for an unknown entry.
        unsafe extern "C" {
            safe fn getauxval(entry: c_ulong) -> c_ulong;
        }
        getauxval(entry) >> bit & 1 == 1
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    pub fn has(_entry: c_ulong, _bit: u32) -> bool {
        false
    }
}

#[cfg(target_arch = "aarch64")]
mod apple {
    use std::ffi::CStr;

    #[cfg(target_vendor = "apple")]
    pub fn has(name: &CStr) -> bool {
        crate::Features::sysctl(name).is_some_and(|value| value != 0)
    }

    #[cfg(not(target_vendor = "apple"))]
    pub fn has(_name: &CStr) -> bool {
        false
    }
}

#[cfg(target_vendor = "apple")]
impl Features {
    /// One of the system's 32-bit numbers, unless this version of it has no such name.
    pub fn sysctl(name: &std::ffi::CStr) -> Option<u32> {
        use std::ffi::{c_char, c_int, c_void};

        unsafe extern "C" {
            fn sysctlbyname(
                name: *const c_char,
                value: *mut c_void,
                size: *mut usize,
                new_value: *mut c_void,
                new_size: usize,
            ) -> c_int;
        }
        let (mut value, mut size) = (0u32, size_of::<u32>());
        // SAFETY: the name ends in a NUL, and at most `size` bytes are written to `value`.
        let status = unsafe {
            sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, std::ptr::null_mut(), 0)
        };
        (status == 0).then_some(value)
    }
}
