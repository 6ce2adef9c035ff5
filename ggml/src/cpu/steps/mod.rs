//! The steps that a plan runs on the CPU.
//!
//! A step computes a block of its output in a thread's own tile, applies a chain of elementwise
//! operations to it while it is in cache, and only then writes it out. The blocks depend on the
//! shapes alone, or do not affect any sum, so the number of threads never changes a result.

pub mod attention;
pub mod branch;
pub mod chain;
mod context;
pub mod elementwise;
mod fill;
pub mod gather;
pub mod linear;
pub mod map;
pub mod matmul;
mod matrix;
mod ranges;
pub mod recurrent;
pub mod reduce;
pub mod rope;
pub mod rows;
mod schedule;
pub mod sliding;
mod step;

pub(crate) use chain::Output;
pub(crate) use context::{Port, StepContext};
pub(crate) use matrix::{Block, Matrix};
use ranges::{check_indices, overlap, pieces};
pub(crate) use step::{Step, StepRunner, Workspace};
