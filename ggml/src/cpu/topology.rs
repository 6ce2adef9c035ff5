//! The cores that this process may use, and which of them are fast.

use std::{fs, num::NonZero, thread};

use super::{CpuMask, affinity};

/// Little cores are clocked no higher than this. It tells them from the slower of two big clusters.
const LITTLE_MAX_KHZ: u64 = 2_500_000;

/// A core that this process may use. Each hardware thread counts as one, as it does in a mask.
#[derive(Clone, Debug, Default)]
pub struct Core {
    id: usize,
    /// The kernel's estimate of its speed, where the fastest core has 1024.
    capacity: Option<u64>,
    max_khz: Option<u64>,
    little: bool,
    /// The first hardware thread of its physical core.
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
    /// Its number in a [`CpuMask`].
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

/// The cores that the calling thread may run on.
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
        if let Some(allowed) = affinity::get() {
            let read = |core, file: &str| {
                fs::read_to_string(format!("/sys/devices/system/cpu/cpu{core}/{file}")).ok()
            };
            return Self::from_sysfs(&allowed, quota, read);
        }
        let [fast, per_cluster] = cfg_select! {
            target_vendor = "apple" => {
                [c"hw.perflevel0.logicalcpu", c"hw.perflevel0.cpusperl2"]
                    .map(|name| siskin_kernels::Features::sysctl(name).map(|count| count as usize))
            }
            _ => [None, None],
        };
        Self::from_counts(quota, fast, per_cluster)
    }

    /// `read` gives one of a core's files. Any of them may be missing or unreadable.
    pub fn from_sysfs(
        allowed: &CpuMask,
        quota: usize,
        read: impl Fn(usize, &str) -> Option<String>,
    ) -> Self {
        let describe = |id| {
            let number = |file| read(id, file)?.trim().parse().ok().filter(|&number| number > 0);
            let siblings = read(id, "topology/thread_siblings_list").unwrap_or_default();
            let first_sibling = siblings.trim().split([',', '-']).next();
            let smidr = read(id, "regs/identification/smidr_el1").unwrap_or_default();
            let smidr = u64::from_str_radix(smidr.trim().trim_start_matches("0x"), 16);
            Core {
                id,
                capacity: number("cpu_capacity"),
                max_khz: number("cpufreq/cpuinfo_max_freq"),
                little: false,
                physical: first_sibling.and_then(|first| first.parse().ok()).unwrap_or(id),
                matrix_unit: smidr.map_or(MatrixUnit::Unknown, |smidr| matrix_unit(id, smidr)),
            }
        };
        let mut cores: Vec<Core> = allowed.iter().map(describe).collect();
        mark_little(&mut cores);
        Self { cores, quota, can_pin: true }
    }

    /// For systems that tell only how many cores there are. Each of Apple's clusters has an SME unit.
    pub fn from_counts(all: usize, fast: Option<usize>, per_cluster: Option<usize>) -> Self {
        let core = |id: usize| {
            let cluster = per_cluster.and_then(|size| id.checked_div(size));
            Core {
                id,
                physical: id,
                little: fast.is_some_and(|fast| id >= fast.max(1)),
                matrix_unit: cluster.map_or(MatrixUnit::Unknown, |n| MatrixUnit::Shared(n as u64)),
                ..Core::default()
            }
        };
        Self { cores: (0..all).map(core).collect(), quota: all, can_pin: false }
    }
}

/// A little core is near the slowest and well behind the fastest, so middle clusters count as fast.
fn mark_little(cores: &mut [Core]) {
    let capacities = spread(cores, |core| core.capacity);
    let clocks = spread(cores, |core| core.max_khz);
    for core in cores {
        core.little = match (core.capacity.zip(capacities), core.max_khz.zip(clocks)) {
            (Some((own, [low, high])), _) => 2 * own < 3 * low && 3 * own < 2 * high,
            // Clocks understate the gap, since a little core also does less in a cycle.
            (_, Some((own, [low, high]))) => {
                own == low && own <= LITTLE_MAX_KHZ && 20 * own < 19 * high
            }
            _ => false,
        };
    }
}

/// The lowest and highest of a figure, if it tells any cores apart.
fn spread(cores: &[Core], figure: fn(&Core) -> Option<u64>) -> Option<[u64; 2]> {
    let known = || cores.iter().filter_map(figure);
    Some([known().min()?, known().max()?]).filter(|[low, high]| low < high)
}

/// Reads `SMIDR_EL1`, whose SH field says whether the unit is shared, or leaves it to the affinity.
fn matrix_unit(core: usize, smidr: u64) -> MatrixUnit {
    const AFFINITY: u64 = 0x000f_ffff_0000_0fff;
    match (smidr >> 13 & 0b11, smidr & AFFINITY) {
        (0b10, _) | (0b00, 0) => MatrixUnit::Own(core),
        (_, group) => MatrixUnit::Shared(group),
    }
}
