//! Continuous batching: requests from many threads join and leave one running batch.

mod queue;
mod ticket;
mod worker;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use ticket::Ticket;

use crate::generation::PreparedRequest;
use crate::resources::no_thread;
use crate::saved::SessionDir;
use crate::{Error, ErrorKind, GenerateOptions, Model, Prompt, Request, Result};
use queue::RequestQueue;

/// How many requests a [`Scheduler`] takes on, and where it saves what they have read.
#[derive(Clone, Debug)]
#[must_use]
pub struct SchedulerOptions {
    parallel: usize,
    queue: usize,
    session_dir: Option<PathBuf>,
    session_dir_size: u64,
}

impl SchedulerOptions {
    /// Four requests at once, and 64 more in the queue.
    pub fn new() -> Self {
        Self { parallel: 4, queue: 64, session_dir: None, session_dir_size: 4 << 30 }
    }

    /// How many requests are answered at once.
    #[doc(alias("slots", "n_parallel"))]
    pub fn parallel(self, requests: usize) -> Self {
        Self { parallel: requests, ..self }
    }

    /// How many more requests may wait for their turn.
    pub fn queue(self, requests: usize) -> Self {
        Self { queue: requests, ..self }
    }

    /// A folder in which prefixes outlive the process. It is made if it is missing, and only this
    /// user can read its files.
    ///
    /// The most recently used prefixes are saved after ten seconds without a request, and when an
    /// idle scheduler is dropped. Each is loaded when a prompt needs it.
    pub fn session_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { session_dir: Some(folder.into()), ..self }
    }

    /// The most bytes that the [folder](Self::session_dir)'s prefixes may take. The default is 4 GiB.
    pub fn session_dir_size(self, bytes: u64) -> Self {
        Self { session_dir_size: bytes, ..self }
    }
}

impl Default for SchedulerOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// Answers requests from any number of threads, in one [`Batch`](crate::Batch) that runs on a
/// thread of its own.
///
/// Requests start in order of arrival, each from the longest prefix of its prompt that any other
/// has read. A long prompt is prefilled in chunks, between the tokens of the other answers. Dropping
/// the scheduler ends the unfinished requests with [`ErrorKind::Cancelled`].
///
/// ```no_run
/// # use siskin_llm::{GenerateOptions, Model, Prompt, Scheduler, SchedulerOptions};
/// # let model = Model::open("model.gguf")?;
/// let scheduler = Scheduler::new(&model, &SchedulerOptions::new().parallel(8))?;
/// let options = GenerateOptions::new().max_tokens(20);
/// let once = scheduler.submit(&Prompt::text("Once"), &options)?;
/// let twice = scheduler.submit(&Prompt::text("Twice"), &options)?;
/// for piece in once.chain(twice) {
///     print!("{}", piece?);
/// }
/// # Ok::<(), siskin_llm::Error>(())
/// ```
#[doc(alias = "continuous batching")]
pub struct Scheduler {
    model: Model,
    queue: Arc<RequestQueue>,
    worker: Option<JoinHandle<()>>,
}

impl Scheduler {
    /// Starts the scheduler's thread.
    pub fn new(model: &Model, options: &SchedulerOptions) -> Result<Self> {
        let &SchedulerOptions { parallel, queue: waiting, session_dir_size, .. } = options;
        if parallel == 0 {
            let message = "the number of parallel requests must be at least 1";
            return Err(Error::invalid_input(message));
        }
        let folder = options.session_dir.as_ref();
        let folder = folder.map(|it| SessionDir::open(model, it, session_dir_size)).transpose()?;
        let queue = Arc::new(RequestQueue::new(parallel.saturating_add(waiting)));
        let worker = thread::Builder::new()
            .name("siskin-scheduler".into())
            .spawn({
                let (model, queue) = (model.clone(), queue.clone());
                move || worker::run(&model, &queue, parallel, folder)
            })
            .map_err(no_thread)?;
        Ok(Self { model: model.clone(), queue, worker: Some(worker) })
    }

    /// Puts a request in the queue, or fails at once with [`ErrorKind::Busy`] if that is full.
    ///
    /// The prompt is encoded and the options are checked on the calling thread, so their errors
    /// come from here, and their cost delays no other request.
    pub fn submit(&self, prompt: &Prompt, options: &GenerateOptions) -> Result<Ticket> {
        let id = self.queue.reserve()?;
        let ticket = Ticket::new(self.queue.clone(), id);
        let prepare = || PreparedRequest::new(&self.model, prompt, options);
        let request = prepare().or_else(|error| {
            let may_fit = error.kind() == ErrorKind::OutOfMemory && self.model.release_memory() > 0;
            if may_fit { prepare() } else { Err(error) }
        })?;
        self.queue.enqueue(id, request);
        Ok(ticket)
    }

    /// As [`submit`](Self::submit), for a prompt and options that are already a [`Request`].
    pub fn submit_request(&self, request: &Request) -> Result<Ticket> {
        self.submit(&request.prompt, &request.options)
    }

    /// Whether [`submit`](Self::submit) would be refused now, for a caller who wants to know before
    /// making a prompt.
    pub fn is_full(&self) -> bool {
        self.queue.is_full()
    }

    /// The number of requests in the batch.
    pub fn running(&self) -> usize {
        self.queue.running()
    }

    /// The number of requests in the queue.
    pub fn waiting(&self) -> usize {
        self.queue.waiting()
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.queue.close();
        // The worker catches its own panics.
        let _ = self.worker.take().map(JoinHandle::join);
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Scheduler")
            .field("running", &self.running())
            .field("waiting", &self.waiting())
            .finish_non_exhaustive()
    }
}
