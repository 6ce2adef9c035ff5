//! The cores that this process may use, and which of them are fast.
//!
//! Each system's figures are judged by a pure function, so that all are tested everywhere.

#[cfg(any(test, target_vendor = "apple"))]
mod apple;
mod linux;
#[cfg(any(test, windows))]
mod windows;

use std::{num::NonZero, thread};

#[cfg(any(target_vendor = "apple", windows))]
use siskin_kernels::os;

/// A core that this process may use. Each hardware thread counts as one, as it does in a mask.
#[derive(Clone, Debug, Default)]
pub struct Core {
    id: usize,
    /// The kernel's estimate of its speed, where the fastest core has 1024.
    capacity: Option<u64>,
    max_khz: Option<u64>,
    little: bool,
    /// The same for all the hardware threads of a physical core.
    pub(super) physical: usize,
    /// Cores that share an SME unit have the same one.
    pub(super) matrix_unit: MatrixUnit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MatrixUnit {
    #[default]
    Unknown,
    Shared(u64),
    Own(usize),
}

impl Core {
    /// Its number in a [`CpuMask`](super::CpuMask).
    pub fn id(&self) -> usize {
        self.id
    }

    /// Whether threads go on it by default, as they do on all but a big.LITTLE chip's little cores.
    pub fn is_fast(&self) -> bool {
        !self.little
    }

    /// Its highest clock rate in megahertz, if the system tells.
    pub fn max_mhz(&self) -> Option<u64> {
        self.max_khz.map(|khz| khz / 1000)
    }
}

/// The cores that the calling thread may run on. On Android, that includes those which the system
/// has parked, or keeps from an app while it is in the background.
pub fn cores() -> Vec<Core> {
    Topology::detect().cores
}

pub(super) struct Topology {
    /// Never empty.
    pub cores: Vec<Core>,
    /// How many threads may run at once, which a container's CPU quota lowers.
    pub quota: usize,
    /// Whether threads can be kept on chosen cores.
    pub can_pin: bool,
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
