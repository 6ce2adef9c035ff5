//! The cores of a Windows machine, from its CPU sets.
//!
//! No core counts as little. Windows' efficiency classes order the cores but do not say how far
//! apart they are, and the lower class of most chips is worth a thread, as it is on Linux.

use siskin_kernels::os::LogicalProcessor;

use super::{Core, Topology};

const GROUP_SIZE: usize = 64;

impl Topology {
    /// `mask` is the process's affinity mask.
    pub fn from_cpu_sets(
        all: &[LogicalProcessor],
        mask: Option<u64>,
        quota: usize,
    ) -> Option<Self> {
        // A mask does not say which group it is of, so it is of use only where there is one.
        let mask = mask.filter(|_| all.iter().all(|processor| processor.group == 0));
        let allowed = all.iter().filter(|it| mask.is_none_or(|mask| mask >> it.index & 1 == 1));
        let describe = |processor: &LogicalProcessor| {
            let number = |within| usize::from(processor.group) * GROUP_SIZE + usize::from(within);
            Core {
                id: number(processor.index),
                physical: number(processor.core),
                ..Core::default()
            }
        };
        let cores: Vec<Core> = allowed.map(describe).collect();
        (!cores.is_empty()).then_some(Self { cores, quota, can_pin: false })
    }
}
