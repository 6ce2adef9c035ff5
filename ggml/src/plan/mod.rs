//! Planning a graph once and running it many times, on whichever back end the context has.

mod compiled;
mod inputs;
mod pass;
mod pool;
mod report;
mod saving;
mod signature;
mod state;

pub use compiled::Plan;
pub use pass::Pass;
pub use pool::StatePool;
pub use report::StepTime;
pub use state::State;
