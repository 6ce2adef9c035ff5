//! The intermediate representation of a graph, and the analyses that every back end shares: fusion
//! and liveness. Nothing here knows a device.

mod aliasing;
pub mod fusion;
mod liveness;
mod program;

pub(crate) use aliasing::{Accesses, Write};
pub(crate) use liveness::ArenaLayout;
pub(crate) use program::{
    CacheShape, Id, Norm, Op, Origin, Program, Reduction, RopeAngles, Scoring, Value, Weights,
};
