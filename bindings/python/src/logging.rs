//! Hands the libraries' log to Python's `logging`.
//!
//! A record may be written under a model's lock, where no Python may run. So it waits in a queue
//! for a thread that has the GIL.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{LazyLock, Mutex};

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

use crate::handle::lock;

struct Queue {
    sender: Sender<(Level, String)>,
    receiver: Mutex<Receiver<(Level, String)>>,
}

/// `log` has one logger for the process.
static QUEUE: LazyLock<Queue> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel();
    Queue { sender, receiver: Mutex::new(receiver) }
});

pub fn install() {
    if log::set_logger(&*QUEUE).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}

pub fn deliver(py: Python<'_>) -> PyResult<()> {
    let records = Vec::from_iter(lock(&QUEUE.receiver).try_iter());
    for (level, message) in records {
        let method = match level {
            Level::Error => "error",
            Level::Warn => "warning",
            Level::Info => "info",
            Level::Debug | Level::Trace => "debug",
        };
        let logger = py.import("logging")?.call_method1("getLogger", ("siskin",))?;
        logger.call_method1(method, ("%s", message))?;
    }
    Ok(())
}

impl Log for Queue {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("siskin")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            _ = self.sender.send((record.level(), record.args().to_string()));
        }
    }

    fn flush(&self) {}
}
