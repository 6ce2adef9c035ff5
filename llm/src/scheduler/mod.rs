//! Continuous batching: requests from many threads join and leave one running batch.

mod queue;
mod sessions;
mod ticket;
mod worker;

use std::fmt;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use ticket::Ticket;

use crate::generation::PreparedRequest;
use crate::resources::no_thread;
use crate::{Error, GenerateOptions, Model, Prompt, Request, Result};
use queue::RequestQueue;

/// How many requests a [`Scheduler`] takes on.
#[derive(Clone, Debug)]
#[must_use]
pub struct SchedulerOptions {
    parallel: usize,
    queue: usize,
}

impl SchedulerOptions {
    /// Four requests at once, and 64 more in the queue.
    pub fn new() -> Self {
        Self { parallel: 4, queue: 64 }
    }

    /// How many requests are answered at once. It is also the most sessions that are kept.
    #[doc(alias("slots", "n_parallel"))]
    pub fn parallel(self, requests: usize) -> Self {
        Self { parallel: requests, ..self }
    }

    /// How many more requests may wait for their turn.
    pub fn queue(self, requests: usize) -> Self {
        Self { queue: requests, ..self }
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
/// Requests start in order of arrival, each on the idle session that holds most of its prompt. A
/// long prompt is prefilled in chunks, between the tokens of the other answers. Dropping the
/// scheduler ends the unfinished requests with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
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
        let &SchedulerOptions { parallel, queue: waiting } = options;
        if parallel == 0 {
            let message = "the number of parallel requests must be at least 1";
            return Err(Error::invalid_input(message));
        }
        let queue = Arc::new(RequestQueue::new(parallel.saturating_add(waiting)));
        let worker = thread::Builder::new()
            .name("siskin-scheduler".into())
            .spawn({
                let (model, queue) = (model.clone(), queue.clone());
                move || worker::run(&model, &queue, parallel)
            })
            .map_err(no_thread)?;
        Ok(Self { model: model.clone(), queue, worker: Some(worker) })
    }

    /// Puts a request in the queue, or fails at once with [`ErrorKind::Busy`](crate::ErrorKind::Busy) if that is full.
    ///
    /// The prompt is encoded and the options are checked on the calling thread, so their errors
    /// come from here, and their cost delays no other request.
    pub fn submit(&self, prompt: &Prompt, options: &GenerateOptions) -> Result<Ticket> {
        let id = self.queue.reserve()?;
        let ticket = Ticket::new(self.queue.clone(), id);
        self.queue.enqueue(id, PreparedRequest::new(&self.model, prompt, options)?);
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
