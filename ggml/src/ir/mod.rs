//! The intermediate representation of a graph, and the analyses that every back end shares: fusion
//! and liveness. Nothing here knows a device.

mod aliasing;
pub mod fusion;
mod liveness;
mod program;
mod sliding;

pub(crate) use aliasing::{Accesses, Write};
pub(crate) use liveness::ArenaLayout;
pub(crate) use program::{
    CacheShape, Id, Norm, Op, Origin, Program, Reduction, RopeAngles, Scoring, Value, Weights,
};
pub(crate) use siskin_kernels::Map;
pub(crate) use sliding::{OUTSIDE, Sliding, SlidingMode, Taps};
