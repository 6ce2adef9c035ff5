//! The KV cache and the recurrent state of a sequence, in the CPU's memory.

mod layout;
mod memory;

pub(crate) use layout::{CachePlace, StateLayout};
pub(crate) use memory::{CpuSequence, CpuState};
