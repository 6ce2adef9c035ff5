//! What this CPU has: its features, the tiers of kernels that it runs, and its cores.

mod affinity;
mod pinning;
mod placement;
mod tier;
mod topology;

pub(crate) use pinning::{Pinned, Pinning};
pub(crate) use placement::Placement;
pub(crate) use tier::{Kernels, choose};
pub use tier::{explain_choice, features, tiers};
pub use topology::{Core, cores};
