//! One session's answers, as an iterator.

use std::fmt;
use std::iter::FusedIterator;

use super::prepared::PreparedRequest;
use super::schedule::{PrefillBudget, Slot};
use super::step::step;
use super::task::Task;
use super::{GenerateOptions, Piece, Request, Usage};
use crate::{Error, Prompt, Result, Session};

/// An answer that is being written, from [`Session::generate`].
///
/// The last piece has a [`finish`](Piece::finish). After an error there are no more pieces.
/// Dropping it stops the answer, and leaves a borrowed session usable.
///
/// `Generation::from(session)` gives one that owns its session, and so has no lifetime to keep
/// track of. It writes an answer for each call of [`start`](Self::start).
#[must_use = "nothing is generated until it is iterated"]
pub struct Generation<'a> {
    session: SessionRef<'a>,
    task: Option<Task>,
    /// Why the request was refused, until that has been reported.
    refusal: Option<Error>,
}

enum SessionRef<'a> {
    Borrowed(&'a mut Session),
    Owned(Box<Session>),
}

impl SessionRef<'_> {
    fn get_mut(&mut self) -> &mut Session {
        match self {
            Self::Borrowed(session) => session,
            Self::Owned(session) => session,
        }
    }
}

impl<'a> Generation<'a> {
    pub(crate) fn borrowing(
        session: &'a mut Session,
        prompt: &Prompt,
        options: &GenerateOptions,
    ) -> Self {
        let session = SessionRef::Borrowed(session);
        let mut generation = Self { session, task: None, refusal: None };
        generation.start_with(prompt, options);
        generation
    }

    /// Begins another answer in the same session, as [`Session::generate`] does, and drops any that
    /// is unfinished. If the request is refused, the next item is its error.
    pub fn start(&mut self, request: &Request) {
        self.start_with(&request.prompt, &request.options);
    }

    fn start_with(&mut self, prompt: &Prompt, options: &GenerateOptions) {
        (self.task, self.refusal) = (None, None);
        let session = self.session.get_mut();
        let request = PreparedRequest::new(session.model(), prompt, options);
        match request.and_then(|request| Task::start(session, request)) {
            Ok(task) => self.task = Some(task),
            Err(error) => self.refusal = Some(error),
        }
    }

    /// The session that it writes in.
    pub fn session(&self) -> &Session {
        match &self.session {
            SessionRef::Borrowed(session) => session,
            SessionRef::Owned(session) => session,
        }
    }

    /// Lends the session to be changed, and drops any answer that is unfinished.
    pub fn session_mut(&mut self) -> &mut Session {
        (self.task, self.refusal) = (None, None);
        self.session.get_mut()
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

/// Takes the session over. There are no pieces until [`start`](Generation::start) is called.
impl From<Session> for Generation<'static> {
    fn from(session: Session) -> Self {
        Self { session: SessionRef::Owned(Box::new(session)), task: None, refusal: None }
    }
}

impl Iterator for Generation<'_> {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        let Some(task) = &mut self.task else { return self.refusal.take().map(Err) };
        let session = self.session.get_mut();
        let model = session.model().clone();
        while task.is_running() {
            let slot = Slot { key: (), session, task };
            let mut outcome = step(&model, [slot], PrefillBudget::ALL);
            if let Some(((), error)) = outcome.out_of_memory.pop() {
                return Some(Err(task.fail(error)));
            }
            if let Some(((), piece)) = outcome.pieces.pop() {
                return Some(piece);
            }
        }
        None
    }
}

/// It stays at its end until [`start`](Generation::start) is called again.
impl FusedIterator for Generation<'_> {}

impl fmt::Debug for Generation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Generation").field("usage", &self.usage()).finish_non_exhaustive()
    }
}
