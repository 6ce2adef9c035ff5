//! The thread pool, and the parallel loops that run on it.

mod fair_mutex;
mod grain;
mod job_queue;
mod pool;
mod scratch;
mod split;
mod split_loop;
mod sync;

pub(crate) use fair_mutex::FairMutex;
pub(crate) use grain::Grain;
pub(crate) use pool::ThreadPool;
pub(crate) use split::{CoreSplit, SplitPart};
pub(crate) use sync::lock;
