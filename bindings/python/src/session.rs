//! Sessions, which any thread may use in its turn.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use siskin_llm::{Cancel, Generation, Request, SavedSession, Session};

use crate::call::{self, Worker};
use crate::convert::floats;
use crate::error::{Result, cancelled, invalid_input, out_of_memory};
use crate::handle::Handle;
use crate::loaded::Loaded;

pub type SharedSession = Mutex<State>;

pub struct State {
    generation: Generation<'static>,
    /// How many times an answer has been begun, or ended by a change to the session.
    uses: u64,
}

impl State {
    fn handle(session: Session) -> Handle<SharedSession> {
        Handle::new("session", Mutex::new(Self { generation: session.into(), uses: 0 }))
    }

    /// Begins an answer, and returns its number.
    pub fn start(&mut self, request: &Request) -> u64 {
        self.generation.start(request);
        self.uses += 1;
        self.uses
    }

    pub fn answer(&mut self, number: u64) -> Result<&mut Generation<'static>> {
        if number != self.uses {
            return Err(invalid_input(
                "the session has been used for something else since this answer began; give each \
                 answer that runs at once a session of its own",
            ));
        }
        Ok(&mut self.generation)
    }

    fn session(&self) -> &Session {
        self.generation.session()
    }

    /// Ends any answer.
    fn session_mut(&mut self) -> &mut Session {
        self.uses += 1;
        self.generation.session_mut()
    }
}

/// Even a short call may have to wait for another thread's long one.
fn in_turn<T: Send + 'static>(
    py: Python<'_>,
    session: &Handle<SharedSession>,
    work: impl FnOnce(&mut State, &Worker) -> Result<T> + Send + 'static,
) -> Result<T> {
    let session = session.get(py)?;
    call::run(py, move |worker| work(&mut *worker.lock(&session)?, worker))
}

pub fn new_session(py: Python<'_>, model: Handle<Loaded>) -> Result<Handle<SharedSession>> {
    Ok(State::handle(model.model(py)?.session()))
}

pub fn fork(py: Python<'_>, session: Handle<SharedSession>) -> Result<Handle<SharedSession>> {
    in_turn(py, &session, |state, _| Ok(state.session().fork())).map(State::handle)
}

pub fn tokens(py: Python<'_>, session: Handle<SharedSession>) -> Result<Vec<u32>> {
    in_turn(py, &session, |state, _| Ok(state.session().tokens().to_vec()))
}

pub fn eval(
    py: Python<'_>,
    session: Handle<SharedSession>,
    tokens: Vec<u32>,
    keep: usize,
) -> Result<Bound<'_, PyByteArray>> {
    let logits = in_turn(py, &session, move |state, worker| {
        let session = state.session_mut();
        let before = session.tokens().len();
        eval_in_batches(session, &tokens, keep, &worker.cancel)
            .inspect_err(|_| session.rewind(before))
    })?;
    floats(py, &logits)
}

/// `Session::eval` cannot be cancelled, so it gets one pass at a time.
fn eval_in_batches(
    session: &mut Session,
    tokens: &[u32],
    keep: usize,
    cancel: &Cancel,
) -> Result<Vec<f32>> {
    let model = session.model().clone();
    // It refuses these in its own words, before any pass.
    if keep > tokens.len() || session.tokens().len() + tokens.len() > model.token_limit() {
        return Ok(session.eval(tokens, keep)?.as_slice().to_vec());
    }
    let (mut logits, mut left) = (Vec::new(), tokens.len());
    logits
        .try_reserve_exact(keep.saturating_mul(model.vocabulary_size()))
        .map_err(|_| out_of_memory(format!("not enough memory for {keep} rows of logits")))?;
    for batch in tokens.chunks(model.batch_size()) {
        left -= batch.len();
        logits.extend(session.eval(batch, keep.saturating_sub(left).min(batch.len()))?.as_slice());
        if cancel.is_cancelled() {
            return Err(cancelled());
        }
    }
    Ok(logits)
}

pub fn rewind(py: Python<'_>, session: Handle<SharedSession>, length: usize) -> Result<()> {
    in_turn(py, &session, move |state, _| {
        state.session_mut().rewind(length);
        Ok(())
    })
}

pub fn checkpoint(py: Python<'_>, session: Handle<SharedSession>) -> Result<()> {
    in_turn(py, &session, |state, _| Ok(state.session_mut().checkpoint()?))
}

pub fn adapter_scales(py: Python<'_>, session: Handle<SharedSession>) -> Result<Vec<f32>> {
    in_turn(py, &session, |state, _| Ok(state.session().adapter_scales().to_vec()))
}

pub fn set_adapter_scales(
    py: Python<'_>,
    session: Handle<SharedSession>,
    scales: Vec<f32>,
) -> Result<()> {
    in_turn(py, &session, move |state, _| Ok(state.session_mut().set_adapter_scales(&scales)?))
}

pub fn save(
    py: Python<'_>,
    session: Handle<SharedSession>,
    path: PathBuf,
    notes: String,
) -> Result<()> {
    in_turn(py, &session, move |state, _| Ok(state.session().save_with_notes(path, &notes)?))
}

pub fn restore(py: Python<'_>, session: Handle<SharedSession>, path: PathBuf) -> Result<usize> {
    in_turn(py, &session, move |state, _| {
        let saved = SavedSession::open(path)?;
        Ok(state.session_mut().restore(saved)?)
    })
}

/// The notes and the tokens.
pub fn read_saved(py: Python<'_>, path: PathBuf) -> Result<(String, Vec<u32>)> {
    call::run(py, move |_| {
        let saved = SavedSession::open(path)?;
        Ok((saved.notes().into(), saved.tokens().into()))
    })
}
