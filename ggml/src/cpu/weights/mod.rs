//! Weights as the CPU holds them: packed into panels, in memory, in a mapped file, or an
//! expert at a time.

mod allocation;
mod cache;
mod experts;
mod load;
mod mapped;
mod packed;

pub(crate) use experts::{ExpertStack, load_experts};
pub(crate) use load::{load, load_with, pack};
pub(crate) use packed::{Codebooks, Packed};
