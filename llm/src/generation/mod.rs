//! Generating text, for one session or for many in the same passes.

mod batch;
mod options;
mod piece;
mod request;
mod schema;
mod step;
mod stop;
mod structured;
mod task;

use std::fmt;
use std::iter::FusedIterator;

pub use batch::{Batch, Job};
pub use options::GenerateOptions;
pub use piece::{Finish, Piece, Usage};
pub(crate) use request::Request;
pub use schema::JsonSchema;

use crate::{Error, Prompt, Result, Session};
use step::{PromptShare, Runner};
use task::Task;

/// An answer that is being written, from [`Session::generate`].
///
/// The last piece has a [`finish`](Piece::finish). After an error there are no more pieces.
/// Dropping it stops the answer, and leaves the session usable.
#[must_use = "nothing is generated until it is iterated"]
pub struct Generation<'a> {
    session: &'a mut Session,
    task: Option<Task>,
    /// Why there is no task, until that has been reported.
    refusal: Option<Error>,
}

impl<'a> Generation<'a> {
    pub(crate) fn new(
        session: &'a mut Session,
        prompt: &Prompt,
        options: &GenerateOptions,
    ) -> Self {
        let request = Request::new(session.model(), prompt, options);
        match request.and_then(|request| Task::start(session, request)) {
            Ok(task) => Self { session, task: Some(task), refusal: None },
            Err(error) => Self { session, task: None, refusal: Some(error) },
        }
    }

    /// The tokens and the time spent so far.
    pub fn usage(&self) -> Usage {
        self.task.as_ref().map(Task::usage).unwrap_or_default()
    }

    /// The seed that repeats this answer, or 0 if the prompt or the options were refused.
    pub fn seed(&self) -> u64 {
        self.task.as_ref().map_or(0, Task::seed)
    }
}

impl Iterator for Generation<'_> {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        let Some(task) = &mut self.task else { return self.refusal.take().map(Err) };
        let model = self.session.model().clone();
        while task.is_running() {
            let runner = Runner { key: (), session: self.session, task };
            if let Some(((), piece)) = step::step(&model, [runner], PromptShare::ALL).pop() {
                return Some(piece);
            }
        }
        None
    }
}

impl FusedIterator for Generation<'_> {}

impl fmt::Debug for Generation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Generation").field("usage", &self.usage()).finish_non_exhaustive()
    }
}
