//! Generating text, for one session or for many in the same passes.
//!
//! A [`Request`] is tokenised and checked into a `PreparedRequest`, which becomes a `Task` in a
//! session. Each `step` runs one pass for some tasks: prefill for those that are reading their
//! prompt, and decode for the others. It then samples, and gives each task's next [`Piece`].

mod batch;
mod checkpoints;
mod grammar;
mod options;
mod piece;
mod prepared;
mod request;
mod schedule;
mod schema;
mod scoring;
mod single;
mod step;
mod stop;
mod task;

pub use batch::{Batch, Job};
pub use grammar::Grammar;
pub use options::GenerateOptions;
pub use piece::{Finish, Piece, Usage};
pub(crate) use prepared::PreparedRequest;
pub use request::Request;
pub use schema::JsonSchema;
pub use single::Generation;
