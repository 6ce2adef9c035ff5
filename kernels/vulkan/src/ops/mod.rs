//! The operations: for each, the choice of kernel, its grid and its arguments.

pub(crate) mod attention;
mod elementwise;
mod gather;
pub(crate) mod linear;
mod map;
pub(crate) mod matmul;
mod recurrent;
mod rope;
mod rows;
mod slide;
pub(crate) mod tiles;
mod weights;

pub use attention::{Attention, Keys, Pages, Segment};
pub use linear::{Branch, Factor, Linear};
pub use recurrent::RecurrentState;
pub use rows::{Norm, Reduction};
pub use slide::{Slide, SlidingMode};
pub use weights::Weights;
