//! How a caller watches a load, stops it, and keeps its result.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

use crate::{Cancel, Error, ErrorKind, Result};

/// Progress is counted in these, so that a 32-bit counter is enough.
const UNIT: usize = 1 << 10;
/// An observer is called about this many times.
const REPORTS: usize = 200;

/// Options for [`Context::load_with`](crate::Context::load_with).
#[derive(Clone, Default)]
#[must_use]
pub struct LoadOptions {
    cancel: Cancel,
    observer: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
    pub(super) packed_cache: Option<PathBuf>,
}

impl LoadOptions {
    /// Packs into memory, reports nothing and runs to the end.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the load with [`ErrorKind::Cancelled`] when raised.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Calls `observer` with the bytes done and the bytes in all, on the calling thread. The first
    /// number rises from 0 to the second. The context is busy meanwhile, so a use of it by
    /// `observer` is an error.
    pub fn on_progress(self, observer: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Keeps the packed tensors in a file in `folder`, and maps that file. They then count as file
    /// pages, not as the process's own memory, and a later load packs nothing.
    ///
    /// There is one such file for each GGUF file, holding the tensors of the latest load. One that
    /// is stale, damaged, or from another version or tier is made again. If it cannot be made or
    /// mapped, a warning is logged and the tensors are packed into memory.
    ///
    /// The files may be deleted at any time, but must not be written to while they are in use.
    pub fn packed_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { packed_cache: Some(folder.into()), ..self }
    }
}

impl fmt::Debug for LoadOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("LoadOptions")
            .field("packed_cache", &self.packed_cache)
            .finish_non_exhaustive()
    }
}

/// Adds up what all threads have done, and tells the observer from the caller's alone.
pub(super) struct Meter<'a> {
    options: &'a LoadOptions,
    caller: ThreadId,
    total_bytes: u64,
    done: AtomicUsize,
    reported: AtomicUsize,
}

impl<'a> Meter<'a> {
    pub fn start(options: &'a LoadOptions, total_bytes: u64) -> Result<Self> {
        let (caller, done, reported) = (thread::current().id(), 0.into(), 0.into());
        let meter = Self { options, caller, total_bytes, done, reported };
        meter.report(0)?;
        Ok(meter)
    }

    /// Fails if the caller has cancelled.
    pub fn advance(&self, bytes: usize) -> Result<()> {
        let done = self.done.fetch_add(bytes / UNIT, Relaxed) + bytes / UNIT;
        let step = (self.total_bytes / (UNIT * REPORTS) as u64) as usize;
        if done > self.reported.load(Relaxed) + step && thread::current().id() == self.caller {
            self.reported.store(done, Relaxed);
            return self.report((done as u64 * UNIT as u64).min(self.total_bytes - 1));
        }
        self.check()
    }

    /// The work begins again. The observer hears nothing until it has caught up.
    pub fn restart(&self) {
        self.done.store(0, Relaxed);
    }

    pub fn finish(&self) -> Result<()> {
        self.report(self.total_bytes)
    }

    fn report(&self, done_bytes: u64) -> Result<()> {
        if let Some(observer) = &self.options.observer {
            observer(done_bytes, self.total_bytes);
        }
        self.check()
    }

    fn check(&self) -> Result<()> {
        if self.options.cancel.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "the load was cancelled"));
        }
        Ok(())
    }
}
