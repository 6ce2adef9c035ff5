//! The cores on which the calling thread may run. Only Linux and Android let a program say.

pub(super) use system::{get, set};

#[cfg(any(target_os = "linux", target_os = "android"))]
mod system {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    use crate::cpu::CpuMask;

    pub fn get() -> Option<CpuMask> {
        let allowed = sched_getaffinity(None).ok()?;
        Some((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect())
    }

    /// A refusal costs only speed, and is ordinary: Android takes cores away from background apps.
    pub fn set(cores: &CpuMask) {
        let mut allowed = CpuSet::new();
        cores.iter().take_while(|&core| core < CpuSet::MAX_CPU).for_each(|core| allowed.set(core));
        if let Err(error) = sched_setaffinity(None, &allowed) {
            log::debug!("cannot keep a thread on cores {cores}: {error}");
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
