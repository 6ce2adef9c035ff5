//! Describing a computation: the public operations, which check shapes and record a program.

mod builder;
mod elementwise;
mod node;
mod products;
mod recurrences;
mod reductions;
mod rope;
mod rotation;
mod sequences;
mod views;

pub use elementwise::Operand;
pub use node::{Graph, Node};
pub use rope::Rope;
pub use sequences::{Attention, Cache, CacheOptions};
