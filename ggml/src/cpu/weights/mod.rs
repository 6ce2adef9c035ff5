//! Weights as the CPU holds them: packed into panels, in memory or in a mapped cache file.

mod allocation;
mod cache;
mod load;
mod packed;

pub(crate) use load::{load, load_with, pack};
pub(crate) use packed::Packed;
