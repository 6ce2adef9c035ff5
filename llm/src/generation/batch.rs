//! Several answers, written in the same passes.

use std::collections::BTreeMap;
use std::fmt;

use super::step::{PrefillBudget, Slot, step};
use super::task::Task;
use super::{GenerateOptions, Piece, PreparedRequest};
use crate::{Error, Model, Prompt, Result, Session};

/// Names one answer of a [`Batch`]. A batch never gives the same one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Job(u64);

/// Writes several answers at once. A pass reads the weights once for all of them, so this is much
/// faster than generating on several threads.
///
/// Jobs may join and leave between any two steps. Each has its own random numbers, its own cancel
/// flag and its own errors.
///
/// ```no_run
/// # use siskin_llm::{Batch, GenerateOptions, Model, Prompt};
/// # let model = Model::open("model.gguf")?;
/// let (mut batch, options) = (Batch::new(&model), GenerateOptions::new().max_tokens(20));
/// for start in ["Once", "Twice"] {
///     batch.add(model.session(), &Prompt::text(start), &options);
/// }
/// while batch.is_running() {
///     for (job, piece) in batch.step() {
///         println!("{job:?}: {}", piece?);
///     }
/// }
/// # Ok::<(), siskin_llm::Error>(())
/// ```
#[doc(alias = "continuous batching")]
pub struct Batch {
    model: Model,
    jobs: BTreeMap<Job, (Session, Option<Task>)>,
    /// The errors of jobs that could not start, until the next step reports them.
    refusals: BTreeMap<Job, Error>,
    added: u64,
}

impl Batch {
    /// An empty batch, for sessions of this model.
    pub fn new(model: &Model) -> Self {
        Self { model: model.clone(), jobs: BTreeMap::new(), refusals: BTreeMap::new(), added: 0 }
    }

    /// Adds a job that continues a prompt, as [`Session::generate`] does. If it cannot start, the
    /// next step gives its error.
    pub fn add(&mut self, session: Session, prompt: &Prompt, options: &GenerateOptions) -> Job {
        self.add_or_refuse(session, PreparedRequest::new(&self.model, prompt, options))
    }

    /// As [`add`](Self::add), for a request that another thread may have made.
    pub(crate) fn add_prepared(&mut self, session: Session, request: PreparedRequest) -> Job {
        self.add_or_refuse(session, Ok(request))
    }

    fn add_or_refuse(&mut self, mut session: Session, request: Result<PreparedRequest>) -> Job {
        let job = Job(self.added);
        self.added += 1;
        let task = request.and_then(|request| Task::start(&mut session, request));
        let task = task.map_err(|error| self.refusals.insert(job, error)).ok();
        self.jobs.insert(job, (session, task));
        job
    }

    /// The seed that repeats a job's answer, unless the job was refused or has been removed.
    pub fn seed(&self, job: Job) -> Option<u64> {
        self.jobs.get(&job)?.1.as_ref().map(Task::seed)
    }

    /// Whether some job has yet to give its last piece or its error.
    pub fn is_running(&self) -> bool {
        let mut tasks = self.jobs.values().filter_map(|(_, task)| task.as_ref());
        !self.refusals.is_empty() || tasks.any(Task::is_running)
    }

    /// Runs one pass, and returns the new pieces in the order in which their jobs were added.
    ///
    /// Each job that is decoding gets a token. The rest of the model's batch size goes to prefill,
    /// shortest prompt first, and then to drafts. A job that is still in prefill gives no piece.
    pub fn step(&mut self) -> Vec<(Job, Result<Piece>)> {
        self.step_within(usize::MAX, false)
    }

    /// As [`step`](Self::step), with at most `prompt_tokens` for all the prompts together.
    pub(crate) fn step_within(
        &mut self,
        prompt_tokens: usize,
        oldest_first: bool,
    ) -> Vec<(Job, Result<Piece>)> {
        let prefill = PrefillBudget { tokens: prompt_tokens, oldest_first };
        let slots = self.jobs.iter_mut().filter_map(|(&key, (session, task))| {
            task.as_mut().filter(|task| task.is_running()).map(|task| Slot { key, session, task })
        });
        let mut results = step(&self.model, slots, prefill);
        let refusals = std::mem::take(&mut self.refusals);
        results.extend(refusals.into_iter().map(|(job, error)| (job, Err(error))));
        results.sort_by_key(|&(job, _)| job);
        results
    }

    /// Takes a job out, finished or not, and gives back its session. A job keeps its session, and
    /// so its memory, until it is removed.
    pub fn remove(&mut self, job: Job) -> Option<Session> {
        self.refusals.remove(&job);
        self.jobs.remove(&job).map(|(session, _)| session)
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Batch").field("jobs", &self.jobs.keys()).finish_non_exhaustive()
    }
}
