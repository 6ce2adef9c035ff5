//! What a plan asks of a device.
//!
//! A back end holds the weights, the arena and the pages of the KV cache. It lowers each fused
//! group of a program to a step, and runs a pass of those steps. The traits are called for a whole
//! load, plan or pass, and never from inside a pass.

mod block;
mod device;
mod layout;
mod pages;
mod pool;
mod sequence;

pub(crate) use block::{Allocator, Block};
pub(crate) use device::{Backend, Executable, PassData, Timing};
pub(crate) use layout::{CacheGroup, CachePlace, RecurrencePlace, Side, StateLayout};
pub(crate) use pages::{PageTable, REWINDABLE_TOKENS, pages_needed, partly_filled};
pub(crate) use pool::{Page, PageKind, PagePool};
pub(crate) use sequence::Sequence;
