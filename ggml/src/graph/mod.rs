//! Describing a computation: the public operations, which check shapes and record a program.

mod builder;
mod comparisons;
mod convolutions;
mod elementwise;
mod masked_attention;
mod node;
mod products;
mod recurrences;
mod reductions;
mod resampling;
mod rope;
mod rotation;
mod sequences;
mod taps;
mod views;
mod window;
mod winograd;

pub use elementwise::Operand;
pub use node::{Graph, Node};
pub use resampling::{Interpolation, Padding};
pub use rope::Rope;
pub use sequences::{Attention, Cache, CacheOptions};
pub use window::Window;
