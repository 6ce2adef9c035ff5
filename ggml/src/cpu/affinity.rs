//! The cores on which the calling thread may run. Only Linux and Android let a program say.

#![allow(unsafe_code)]

pub(super) use system::{get, set};

#[cfg(any(target_os = "linux", target_os = "android"))]
mod system {
    use std::{ffi::c_ulong, io};

    use crate::cpu::CpuMask;

    /// Stands for `cpu_set_t`, which holds only 32 cores on 32-bit Android and 1,024 elsewhere.
    type Words = [c_ulong; MAX_CORES / WORD_BITS];
    const MAX_CORES: usize = 8192;
    const WORD_BITS: usize = c_ulong::BITS as usize;

    pub fn get() -> Option<CpuMask> {
        let mut words: Words = [0; _];
        // SAFETY: the call writes no more than the size that it is given.
        let status =
            unsafe { libc::sched_getaffinity(0, size_of::<Words>(), words.as_mut_ptr().cast()) };
        let used = WORD_BITS * (words.iter().rposition(|&word| word != 0)? + 1);
        let allowed = |core: &usize| words[core / WORD_BITS] >> (core % WORD_BITS) & 1 == 1;
        (status == 0).then(|| (0..used).filter(allowed).collect())
    }

    /// A refusal costs only speed, and is ordinary: Android takes cores away from background apps.
    pub fn set(cores: &CpuMask) {
        let mut words: Words = [0; _];
        for core in cores.iter().take_while(|&core| core < MAX_CORES) {
            words[core / WORD_BITS] |= 1 << (core % WORD_BITS);
        }
        // SAFETY: the call reads no more than the size that it is given.
        if unsafe { libc::sched_setaffinity(0, size_of::<Words>(), words.as_ptr().cast()) } != 0 {
            log::debug!("cannot keep a thread on cores {cores}: {}", io::Error::last_os_error());
        }
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod system {
    use crate::cpu::CpuMask;

    pub fn get() -> Option<CpuMask> {
        None
    }

    pub fn set(_cores: &CpuMask) {}
}
