//! The threads that take slow work off the HTTP thread: parsing, tokenising and writing JSON.
//!
//! They all start with the server. One that started on demand could fail to when memory is short,
//! or take from the requests the 64 MB of address space that glibc reserves for each thread.

use anyhow::Context;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::oneshot;

use super::error::{ApiError, Result};

pub struct Offload(ThreadPool);

impl Offload {
    pub fn new(threads: usize) -> anyhow::Result<Self> {
        // Without a handler, a panic would end the process.
        let builder = ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop);
        let pool = builder.build().context("not enough memory or processes to start a thread")?;
        // This returns once each thread is running.
        pool.broadcast(|_| ());
        Ok(Self(pool))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        self.0.spawn(move || drop(sender.send(work())));
        receiver.await.map_err(|_| ApiError::internal("the request's work panicked"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_fails_only_its_own_work() {
        let offload = Offload::new(1).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        assert!(runtime.block_on(offload.run::<()>(|| panic!("on purpose"))).is_err());
        assert_eq!(runtime.block_on(offload.run(|| 7)).unwrap(), 7);
    }
}
