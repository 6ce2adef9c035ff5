//! The cores of Linux and Android, from the affinity mask and sysfs.

use std::fs;

use super::{Core, MatrixUnit, Topology};
use crate::cpu::CpuMask;
use crate::cpu::hardware::affinity;

/// Little cores are clocked no higher than this. It tells them from the slower of two big clusters.
const LITTLE_MAX_KHZ: u64 = 2_500_000;
/// The `cpu_capacity` of a chip's fastest core.
const FULL_CAPACITY: u64 = 1024;

impl Topology {
    /// There is none on other systems.
    pub(super) fn from_linux(quota: usize) -> Option<Self> {
        let active = affinity::active()?;
        let sysfs = |path: &str| fs::read_to_string(format!("/sys/devices/system/cpu/{path}")).ok();
        let read = |core, file: &str| sysfs(&format!("cpu{core}/{file}"));
        Some(if cfg!(target_os = "android") {
            let present = sysfs("present").and_then(|list| CpuMask::from_list(&list));
            Self::from_android(&active, affinity::own_mask().or(present), quota, read)
        } else {
            Self::from_sysfs(&active, quota, read)
        })
    }

    /// Android parks idle cores, and keeps the fast ones from an app in the background, so the
    /// `active` ones say little about the next minute. `allowed` are all that the thread may get.
    pub fn from_android(
        active: &CpuMask,
        allowed: Option<CpuMask>,
        quota: usize,
        read: impl Fn(usize, &str) -> Option<String>,
    ) -> Self {
        let allowed = allowed.as_ref().unwrap_or(active);
        // The standard library's figure is only a count of the active cores, unless it is lower.
        let quota = if quota < active.iter().count() { quota } else { allowed.iter().count() };
        Self::from_sysfs(allowed, quota, read)
    }

    /// `read` gives one of a core's files. Any of them may be missing or unreadable.
    pub fn from_sysfs(
        allowed: &CpuMask,
        quota: usize,
        read: impl Fn(usize, &str) -> Option<String>,
    ) -> Self {
        let list = |id, file| CpuMask::from_list(&read(id, file)?);
        let describe = |id| {
            // An offline core may have no files, but the others of its cluster still list it.
            let lists_it = |&other: &usize| {
                list(other, "cpufreq/related_cpus").is_some_and(|cluster| cluster.contains(id))
            };
            let is_offline = read(id, "online").is_some_and(|online| online.trim() == "0");
            let twin = is_offline.then(|| allowed.iter().find(lists_it)).flatten().unwrap_or(id);
            let number = |file| read(twin, file)?.trim().parse().ok().filter(|&number| number > 0);
            let siblings = list(id, "topology/thread_siblings_list");
            let smidr = read(id, "regs/identification/smidr_el1").unwrap_or_default();
            let smidr = u64::from_str_radix(smidr.trim().trim_start_matches("0x"), 16);
            Core {
                id,
                capacity: number("cpu_capacity"),
                max_khz: number("cpufreq/cpuinfo_max_freq"),
                little: false,
                physical: siblings.and_then(|siblings| siblings.iter().next()).unwrap_or(id),
                matrix_unit: smidr.map_or(MatrixUnit::Unknown, |smidr| matrix_unit(id, smidr)),
            }
        };
        let mut cores: Vec<Core> = allowed.iter().map(describe).collect();
        mark_little(&mut cores);
        Self { cores, quota, can_pin: true }
    }
}

/// A little core is near the slowest and well behind the fastest, so middle clusters count as fast.
fn mark_little(cores: &mut [Core]) {
    // A cluster that is wholly offline may be the fastest, whose capacity is known anyway.
    let capacities = spread(cores, |core| core.capacity.or(Some(FULL_CAPACITY)));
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
