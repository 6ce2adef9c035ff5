//! How much memory this process may use.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The system keeps a part of the address space, which matters to a 32-bit process.
const ADDRESSABLE_BYTES: u64 = usize::MAX as u64 / 4 * 3;

/// In bytes, within the limits of the machine, of a cgroup and of `ulimit`.
pub(crate) struct SystemMemory {
    pub total: u64,
    /// What other programs leave of it now.
    pub available: u64,
}

impl SystemMemory {
    pub fn of_process() -> Option<Self> {
        let mut system = System::new().ok()?;
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let (mut total, mut available) = (system.total_memory(), system.available_memory());
        if cfg!(target_os = "linux")
            && let Some(cgroup) = cgroup_of_process(&mut system)
        {
            total = total.min(cgroup.total_memory);
            // Its free memory leaves out the file cache, which the system takes back as needed.
            available = available.min(cgroup.total_memory.saturating_sub(cgroup.rss));
        }
        let total = total.min(address_space());
        (total > 0).then_some(Self { total, available: available.min(total) })
    }
}

fn cgroup_of_process(system: &mut System) -> Option<sysinfo::CGroupLimits> {
    let id = sysinfo::get_current_pid().ok()?;
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, nothing);
    system.process(id)?.cgroup_limits()
}

#[cfg(target_os = "linux")]
fn address_space() -> u64 {
    use rustix::process::{Resource, getrlimit};
    let limits = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    limits.into_iter().flatten().fold(ADDRESSABLE_BYTES, u64::min)
}

#[cfg(not(target_os = "linux"))]
fn address_space() -> u64 {
    ADDRESSABLE_BYTES
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_process_has_no_more_memory_than_the_machine() {
        let text = std::fs::read_to_string("/proc/meminfo").unwrap();
        let machine = text.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10;
        let SystemMemory { total, available } = SystemMemory::of_process().unwrap();
        assert!(0 < available && available <= total && total <= machine);
    }
}
