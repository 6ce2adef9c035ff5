//! The cores that this process may use, and which of them are fast.
//!
//! A pure function interprets each system's figures, so that all are tested on every system.

#[cfg(any(test, target_vendor = "apple"))]
mod apple;
mod linux;
mod processor;
#[cfg(any(test, windows))]
mod windows;

use std::{num::NonZero, thread};

#[cfg(any(target_vendor = "apple", windows))]
use siskin_kernels::os;

pub use processor::Core;
pub(super) use processor::{MatrixUnit, Topology};

/// The cores that the calling thread may run on. On Android, that includes those which the system
/// has parked, or keeps from an app while it is in the background.
pub fn cores() -> Vec<Core> {
    Topology::detect().cores
}

impl Topology {
    pub fn detect() -> Self {
        // The standard library reads the quota of both versions of cgroups.
        let quota = thread::available_parallelism().map_or(1, NonZero::get);
        let described = cfg_select! {
            target_vendor = "apple" => Self::from_sysctl(os::apple::number, os::apple::text),
            windows => os::windows::processors()
                .and_then(|all| Self::from_cpu_sets(&all, os::windows::affinity_mask(), quota)),
            _ => None,
        };
        described.or_else(|| Self::from_linux(quota)).unwrap_or_else(|| Self::uniform(quota))
    }

    /// For a system that tells only how many cores there are.
    pub fn uniform(count: usize) -> Self {
        let cores = (0..count).map(|id| Core { id, physical: id, ..Core::default() });
        Self { cores: cores.collect(), quota: count, can_pin: false }
    }
}
