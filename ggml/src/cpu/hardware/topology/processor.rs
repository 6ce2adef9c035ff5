//! The description of a machine's cores, which is the same on every system.

/// A core that this process may use. Each hardware thread counts as one, as it does in a mask.
#[derive(Clone, Debug, Default)]
pub struct Core {
    pub(super) id: usize,
    /// The kernel's estimate of its speed, where the fastest core has 1024.
    pub(super) capacity: Option<u64>,
    pub(super) max_khz: Option<u64>,
    pub(super) little: bool,
    /// The same for all the hardware threads of a physical core.
    pub(crate) physical: usize,
    /// Cores that share an SME unit have the same one.
    pub(crate) matrix_unit: MatrixUnit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MatrixUnit {
    #[default]
    Unknown,
    Shared(u64),
    Own(usize),
}

impl Core {
    /// Its number in a [`CpuMask`](crate::cpu::CpuMask).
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

pub(crate) struct Topology {
    /// Never empty.
    pub cores: Vec<Core>,
    /// How many threads may run at once, which a container's CPU quota lowers.
    pub quota: usize,
    /// Whether threads can be kept on chosen cores.
    pub can_pin: bool,
}
