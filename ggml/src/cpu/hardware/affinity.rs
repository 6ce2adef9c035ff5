//! The cores on which a thread may run. Only Linux and Android let a program say.
//!
//! The kernel keeps a mask for each thread. It narrows that to the thread's cpuset, which Android
//! changes as an app leaves the screen, and `sched_getaffinity` also hides the cores that are parked.

pub(super) use system::{Thread, active, own_mask, release};

#[cfg(any(target_os = "linux", target_os = "android"))]
mod system {
    use std::fs;

    use rustix::thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_setaffinity};

    use crate::cpu::CpuMask;

    #[derive(Clone, Copy, Debug)]
    pub struct Thread(Pid);

    impl Thread {
        pub fn current() -> Self {
            Self(gettid())
        }

        /// Failure is normal, as all of the cores may be parked, and it only makes the thread
        /// slower.
        pub fn pin(self, cores: &CpuMask) {
            if let Err(error) = sched_setaffinity(Some(self.0), &cpu_set(cores.iter())) {
                log::debug!("cannot keep a thread on cores {cores}: {error}");
            }
        }
    }

    /// The cores that the calling thread could run on at this moment.
    pub fn active() -> Option<CpuMask> {
        let allowed = sched_getaffinity(None).ok()?;
        Some((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect())
    }

    /// The mask that `taskset` or the program gave the calling thread, parked cores included. There
    /// is none if only its cpuset limits the thread: asking for every core then gains none.
    pub fn own_mask() -> Option<CpuMask> {
        let before = stored()?;
        release();
        let is_own = !before.includes(&stored()?);
        is_own.then_some(before).inspect(|own| Thread::current().pin(own))
    }

    /// Lets the calling thread run on any core that the system gives it, now or later.
    pub fn release() {
        if let Err(error) = sched_setaffinity(None, &cpu_set(0..CpuSet::MAX_CPU)) {
            log::debug!("cannot give a thread all cores: {error}");
        }
    }

    fn stored() -> Option<CpuMask> {
        let status = fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
        let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
        list.and_then(CpuMask::from_list).or_else(active)
    }

    fn cpu_set(cores: impl Iterator<Item = usize>) -> CpuSet {
        let mut set = CpuSet::new();
        cores.take_while(|&core| core < CpuSet::MAX_CPU).for_each(|core| set.set(core));
        set
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod system {
    use crate::cpu::CpuMask;

    #[derive(Clone, Copy, Debug)]
    pub struct Thread;

    impl Thread {
        pub fn current() -> Self {
            Self
        }

        pub fn pin(self, _cores: &CpuMask) {}
    }

    pub fn active() -> Option<CpuMask> {
        None
    }

    pub fn own_mask() -> Option<CpuMask> {
        None
    }

    pub fn release() {}
}
