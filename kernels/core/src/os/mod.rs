//! The system calls with which macOS and Windows describe the CPU. Callers interpret the answers.

#[cfg(target_vendor = "apple")]
pub mod apple;
#[cfg(windows)]
pub mod windows;

/// One hardware thread, as Windows lists it.
#[derive(Clone, Copy, Debug)]
pub struct LogicalProcessor {
    /// Its processor group, which has at most 64. The other numbers count within that.
    pub group: u16,
    /// Its bit in an affinity mask.
    pub index: u8,
    /// The same for all the hardware threads of a physical core.
    pub core: u8,
}
