//! Long calls that Ctrl-C can end.
//!
//! Python runs a signal's handler only in its main thread, and only when asked to. So the work goes
//! to a thread of its own, and the caller asks while it waits.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use siskin_llm::Cancel;
use siskin_llm::files::{Progress, Stage};

use crate::error::{Result, cancelled, catch, out_of_memory};
use crate::{handle, logging};

const POLL: Duration = Duration::from_millis(20);

/// How long cancelled work is waited for. What takes longer, such as a read from a stalled server,
/// ends in the background.
const GRACE: Duration = Duration::from_millis(250);

/// As the main thread usually has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Call<'py> {
    /// The flag that the work obeys.
    pub cancel: Cancel,
    /// The user's flag, which is passed on to that one. Ctrl-C must leave it as it is.
    pub user_cancel: Option<Arc<Cancel>>,
    /// Whether work that the user cancels still has a result, as an answer has.
    pub keeps_result: bool,
    pub on_progress: Option<Bound<'py, PyAny>>,
}

/// The work's side of a call.
pub struct Worker {
    pub cancel: Cancel,
    abandoned: Cancel,
    events: Sender<Event>,
}

enum Event {
    Progress(&'static str, String, u64, u64),
    Done,
}

/// Runs work that has neither a user's flag nor progress.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Worker) -> Result<T> + Send + 'static,
) -> Result<T> {
    Call::default().run(py, work)
}

impl Call<'_> {
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Worker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.pass_on_cancel()?;
        let ((sender, mut events), abandoned) = (mpsc::channel(), Cancel::new());
        let worker =
            Worker { cancel: self.cancel.clone(), abandoned: abandoned.clone(), events: sender };
        let thread = thread::Builder::new().name("siskin-call".into()).stack_size(STACK_BYTES);
        let thread = thread.spawn(move || {
            let result = catch(|| work(&worker));
            _ = worker.events.send(Event::Done);
            result
        });
        let thread =
            thread.map_err(|error| out_of_memory(format!("cannot start a thread: {error}")))?;

        if let Err(error) = self.wait(py, &mut events) {
            abandoned.cancel();
            self.cancel.cancel();
            let end = Instant::now() + GRACE;
            py.detach(move || {
                let left = || end.saturating_duration_since(Instant::now());
                while let Ok(Event::Progress(..)) = events.recv_timeout(left()) {}
            });
            return Err(error);
        }
        py.detach(|| thread.join()).expect("its panics are caught")
    }

    pub fn pass_on_cancel(&self) -> Result<()> {
        if self.user_cancel.as_ref().is_some_and(|flag| flag.is_cancelled()) {
            self.cancel.cancel();
            return if self.keeps_result { Ok(()) } else { Err(cancelled()) };
        }
        Ok(())
    }

    fn wait(&self, py: Python<'_>, events: &mut Receiver<Event>) -> Result<()> {
        loop {
            let receiver = &mut *events;
            // Taking the GIL may cost milliseconds, so all that has queued up is taken at once.
            let arrived = py.detach(move || match receiver.recv_timeout(POLL) {
                Ok(first) => [first].into_iter().chain(receiver.try_iter()).collect(),
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => vec![Event::Done],
            });
            logging::deliver(py)?;
            for event in arrived {
                let Event::Progress(stage, name, done, total) = event else { return Ok(()) };
                if let Some(observer) = &self.on_progress {
                    observer.call1((stage, name, done, total))?;
                    self.pass_on_cancel()?;
                }
            }
            py.check_signals()?;
            self.pass_on_cancel()?;
        }
    }
}

impl Worker {
    /// Fails if the caller left meanwhile: it may have gone on to use the value.
    pub fn lock<'a, T>(&self, mutex: &'a Mutex<T>) -> Result<MutexGuard<'a, T>> {
        let guard = handle::lock(mutex);
        if self.abandoned.is_cancelled() { Err(cancelled()) } else { Ok(guard) }
    }

    /// Passes progress to the calling thread.
    pub fn observer(&self) -> impl Fn(&Progress<'_>) + Send + Sync + 'static {
        let events = self.events.clone();
        move |progress| {
            let stage = match progress.stage() {
                Stage::Waiting => "waiting",
                Stage::Downloading => "downloading",
                Stage::Writing => "writing",
                _ => "loading",
            };
            let name = progress.name().into();
            _ = events.send(Event::Progress(stage, name, progress.done(), progress.total()));
        }
    }
}
