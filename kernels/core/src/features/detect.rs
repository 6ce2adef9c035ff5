//! Asks the operating system what the CPU has.
//!
//! The standard library is asked wherever stable Rust allows, since it masks a chip that misreports.
//! SME and all of ARMv7 come from Linux's auxiliary vector (Android's too) or from Apple's `sysctl`,
//! and Windows is asked directly for i8mm and SME.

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
            (Features::AMX_INT8, is_x86_feature_detected!("avx512vnni") && may_use_amx()),
        ],
        target_arch = "aarch64" => [
            (Features::NEON, std::arch::is_aarch64_feature_detected!("neon")),
            (Features::DOTPROD, std::arch::is_aarch64_feature_detected!("dotprod")),
            (Features::FP16, std::arch::is_aarch64_feature_detected!("fp16")),
            (Features::I8MM, std::arch::is_aarch64_feature_detected!("i8mm")),
            (Features::SME, linux::has(linux::HWCAP2, 23) || apple::has("hw.optional.arm.FEAT_SME")),
            (Features::SME2, linux::has(linux::HWCAP2, 37) || apple::has("hw.optional.arm.FEAT_SME2")),
        ],
        target_arch = "arm" => [
            (Features::ARMV7_NEON, linux::has(linux::HWCAP, 12)),
            (Features::VFPV4, linux::has(linux::HWCAP, 16)),
            (Features::ARMV7_DOTPROD, linux::has(linux::HWCAP, 24)),
        ],
        _ => [],
    };
    let from_windows = cfg_select! {
        all(windows, target_arch = "aarch64") => {
            super::windows::arm_features(crate::os::windows::has_feature)
        }
        _ => Features::NONE,
    };
    let present = answers.iter().filter(|(_, present)| *present);
    present.fold(from_windows, |set, (feature, _)| set.with(*feature))
}

/// Asks Linux's permission, without which the first use of a tile kills the process. It refuses if
/// the CPU has no tiles, or if a thread's signal stack is too small to hold them.
#[cfg(target_arch = "x86_64")]
fn may_use_amx() -> bool {
    cfg_select! {
        target_os = "linux" => {
            use std::ffi::c_long;

            const SYS_ARCH_PRCTL: c_long = 158;
            const ARCH_REQ_XCOMP_PERM: c_long = 0x1023;
            const XFEATURE_XTILEDATA: c_long = 18;
            unsafe extern "C" {
                fn syscall(number: c_long, ...) -> c_long;
            }
            // SAFETY: the request takes one number, and touches no memory of ours.
            let granted = unsafe { syscall(SYS_ARCH_PRCTL, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) } == 0;
            granted && std::arch::x86_64::__cpuid_count(7, 0).edx >> 25 & 1 == 1
        }
        _ => false,
    }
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
    #[cfg(target_vendor = "apple")]
    pub fn has(name: &str) -> bool {
        crate::os::apple::number(name).is_some_and(|value| value != 0)
    }

    #[cfg(not(target_vendor = "apple"))]
    pub fn has(_name: &str) -> bool {
        false
    }
}
