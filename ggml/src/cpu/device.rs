//! The CPU as a device: a tier of kernels, and a thread pool that runs one pass or load at a time.

use super::CpuMask;
use super::hardware::{self, Kernels, Placement};
use super::threads::{FairMutex, ThreadPool};
use crate::Result;
use crate::error::catch_panic;

pub(crate) struct Cpu {
    pub kernels: Kernels,
    pub threads: usize,
    pool: FairMutex<ThreadPool>,
}

impl Cpu {
    /// Starts the threads. Whatever is not given is chosen for speed.
    pub fn new(tier: Option<&str>, threads: Option<usize>, mask: Option<&CpuMask>) -> Result<Self> {
        let kernels = hardware::choose(tier)?;
        let placement = Placement::new(threads, mask)?;
        Ok(Self {
            kernels,
            threads: placement.threads(),
            pool: FairMutex::new(ThreadPool::new(&placement)?),
        })
    }

    /// Waits for the thread pool, and runs `work` as its leader. A panic on any thread becomes an
    /// error.
    pub fn lead<T>(&self, work: impl FnOnce(&mut ThreadPool) -> Result<T>) -> Result<T> {
        self.pool.with(|pool| {
            let _pinned = pool.pin();
            catch_panic(|| work(pool))
        })
    }
}
