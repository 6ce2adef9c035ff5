//! The thread pool, and the parallel loops that run on it.

mod fair_mutex;
mod grain;
mod job_queue;
mod little_cores;
mod matrix_units;
mod pool;
mod scratch;
mod sync;

pub(crate) use fair_mutex::FairMutex;
pub(crate) use grain::Grain;
pub(crate) use matrix_units::{Role, Sharing};
pub(crate) use pool::ThreadPool;
pub(crate) use sync::lock;
