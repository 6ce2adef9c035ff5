//! Several answers, written in the same passes.

use std::collections::BTreeMap;
use std::fmt;

use super::schedule::{PrefillBudget, Slot};
use super::step::step;
use super::task::Task;
use super::{GenerateOptions, Piece, PreparedRequest};
use crate::{Cancel, Error, Model, Prompt, Result, Session};

/// Names one answer of a [`Batch`]. A batch never gives the same one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Job(u64);

/// Writes several answers at once. A pass reads the weights once for all of them, so this is much
/// faster than generating on several threads.
///
/// Jobs may join and leave between any two steps. Each has its own random numbers, its own cancel
/// flag and its own errors. When memory runs short, the newest jobs give up their KV cache and wait
/// for an older one to end. Only a job that does not fit alone fails.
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
    /// How many of the oldest running jobs take part in passes, while memory is short.
    admitted: Option<usize>,
}

impl Batch {
    /// An empty batch, for sessions of this model.
    pub fn new(model: &Model) -> Self {
        let (jobs, refusals) = Default::default();
        Self { model: model.clone(), jobs, refusals, added: 0, admitted: None }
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
        // The new prompt may hold what another job has generated so far.
        self.running().for_each(|slot| slot.session.publish(false));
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
        let (model, admitted) = (self.model.clone(), self.admitted.unwrap_or(usize::MAX));
        let slots = self.running().enumerate().filter_map(|(rank, slot)| {
            (rank < admitted || slot.task.cancel().is_some_and(Cancel::is_cancelled))
                .then_some(slot)
        });
        let outcome = step(&model, slots, prefill);
        let mut results = outcome.pieces;
        if let Some((job, error)) = outcome.out_of_memory.into_iter().min_by_key(|it| it.0) {
            results.extend(self.preempt_for(job, error).err().map(|error| (job, Err(error))));
        }
        let refusals = std::mem::take(&mut self.refusals);
        results.extend(refusals.into_iter().map(|(job, error)| (job, Err(error))));
        results.sort_by_key(|&(job, _)| job);
        results
    }

    /// Takes a job out, finished or not, and gives back its session. A job keeps its session
    /// until it is removed, and its memory until then or until another job needs it.
    pub fn remove(&mut self, job: Job) -> Option<Session> {
        self.refusals.remove(&job);
        let (session, _) = self.jobs.remove(&job)?;
        // One more may try, so that the limit goes once memory allows it.
        self.admitted = self.admitted.map(|jobs| jobs + 1).filter(|&jobs| jobs <= self.jobs.len());
        Some(session)
    }

    /// Oldest first.
    fn running(&mut self) -> impl Iterator<Item = Slot<'_, Job>> {
        self.jobs.iter_mut().filter_map(|(&key, (session, task))| {
            task.as_mut().filter(|task| task.is_running()).map(|task| Slot { key, session, task })
        })
    }

    /// Sets the newest job that holds memory aside, which may be the one that is short of it. That
    /// one fails if no other holds any. Jobs that have ended go first.
    fn preempt_for(&mut self, short: Job, error: Error) -> Result<()> {
        let mut ended =
            self.jobs.values_mut().filter(|it| !it.1.as_ref().is_some_and(Task::is_running));
        if let Some((session, _)) = ended.find(|(session, _)| session.read() > 0) {
            session.release_state();
            return Ok(());
        }
        let ranked = self.running().enumerate();
        let mut holders =
            Vec::from_iter(ranked.filter(|(_, it)| it.key == short || it.session.read() > 0));
        let Some((rank, newest)) = holders.pop() else { return Ok(()) };
        if holders.is_empty() {
            return Err(newest.task.fail(error));
        }
        newest.session.release_state();
        self.admitted = Some(rank.min(self.admitted.unwrap_or(rank)));
        self.model.cache().count_preemption();
        Ok(())
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Batch").field("jobs", &self.jobs.keys()).finish_non_exhaustive()
    }
}
