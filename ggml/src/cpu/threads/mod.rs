//! Sharing work among threads.

mod board;
mod divided_loop;
mod division;
mod grain;
mod scratch;
mod sync;
mod team;
mod turns;

pub(crate) use division::{Division, Part};
pub(crate) use grain::Grain;
pub(crate) use sync::lock;
pub(crate) use team::Team;
pub(crate) use turns::Turns;
