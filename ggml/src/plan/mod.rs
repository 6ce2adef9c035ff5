//! Planning a graph once and running it many times, on whichever back end the context has.

mod compiled;
mod inputs;
mod pass;
mod report;
mod signature;
mod state;

pub use compiled::Plan;
pub use pass::Pass;
pub use report::StepTime;
pub use state::State;
