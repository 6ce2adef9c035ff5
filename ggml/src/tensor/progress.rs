//! Reporting the progress of a load, and cancelling it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

use super::LoadOptions;
use crate::{Error, ErrorKind, Result};

/// Progress is counted in units of this many bytes, so that a 32-bit counter is enough.
const UNIT: usize = 1 << 10;
/// An observer is called about this many times.
const REPORTS: usize = 200;

/// Adds up what all threads have done, and calls the observer only on the thread that started the
/// load.
pub(crate) struct Progress<'a> {
    options: &'a LoadOptions,
    caller: ThreadId,
    total_bytes: u64,
    done: AtomicUsize,
    reported: AtomicUsize,
}

impl<'a> Progress<'a> {
    pub fn start(options: &'a LoadOptions, total_bytes: u64) -> Result<Self> {
        let (caller, done, reported) = (thread::current().id(), 0.into(), 0.into());
        let progress = Self { options, caller, total_bytes, done, reported };
        progress.report(0)?;
        Ok(progress)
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
