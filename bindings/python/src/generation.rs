//! One answer, a piece at a time or whole.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use siskin_llm::{Cancel, ErrorKind, Finish, Logprob, Piece, Prompt, Request};

use crate::call::Call;
use crate::convert::{Dict, fields, keywords};
use crate::error::Result;
use crate::handle::Handle;
use crate::loaded::Loaded;
use crate::options::generate_options;
use crate::session::{SharedSession, State};

pub struct Generation {
    cancel: Cancel,
    user_cancel: Option<Arc<Cancel>>,
    /// Locked before the session.
    answer: Mutex<Answer>,
}

#[derive(Default)]
struct Answer {
    /// Until the first piece is asked for.
    request: Option<Request>,
    /// Which of the session's answers it is.
    number: u64,
    seed: u64,
    pieces: Vec<Piece>,
}

impl Generation {
    fn call<'py>(&self) -> Call<'py> {
        let (cancel, user_cancel) = (self.cancel.clone(), self.user_cancel.clone());
        Call { cancel, user_cancel, keeps_result: true, on_progress: None }
    }

    /// The next piece, unless that needs a prefill or a wait for the session.
    fn try_decode(&self, session: &SharedSession) -> Option<Result<Option<Piece>>> {
        let mut answer = self.answer.try_lock().ok().filter(|it| it.request.is_none())?;
        Some(answer.advance(&mut *session.try_lock().ok()?).map(Option::<&Piece>::cloned))
    }
}

impl Answer {
    fn advance(&mut self, session: &mut State) -> Result<Option<&Piece>> {
        if self.pieces.last().is_some_and(|last| last.finish().is_some()) {
            return Ok(None);
        }
        if let Some(request) = self.request.take() {
            self.number = session.start(&request);
        }
        let generation = session.answer(self.number)?;
        self.seed = generation.seed();
        match generation.next() {
            Some(Ok(piece)) => self.pieces.push(piece),
            Some(Err(error)) if error.kind() != ErrorKind::Cancelled => return Err(error.into()),
            _ => return Ok(None),
        }
        Ok(self.pieces.last())
    }
}

pub fn new_generation<'py>(
    py: Python<'py>,
    model: Handle<Loaded>,
    prompt: Handle<Prompt>,
    options: Dict<'py>,
) -> Result<Handle<Generation>> {
    let (mut given, cancel) = (keywords(&options)?, Cancel::new());
    let flag = given.extract_if(.., |option| option.name == "cancel").next();
    let user_cancel = flag.map(|flag| flag.get::<Handle<Cancel>>()?.get(py)).transpose()?;
    let options = generate_options(&model.model(py)?, &given)?.cancel(&cancel);
    let request = Some(Request::new(Prompt::clone(&*prompt.get(py)?), options));
    let answer = Mutex::new(Answer { request, ..Answer::default() });
    Ok(Handle::new("answer", Generation { cancel, user_cancel, answer }))
}

pub fn next_piece(
    py: Python<'_>,
    generation: Handle<Generation>,
    session: Handle<SharedSession>,
) -> Result<Option<Dict<'_>>> {
    let (generation, session) = (generation.get(py)?, session.get(py)?);
    let call = generation.call();
    call.pass_on_cancel()?;
    // One token is soon done, so it stays on this thread, where it costs no switch.
    let piece = py.detach(|| generation.try_decode(&session)).unwrap_or_else(|| {
        call.run(py, move |worker| {
            let mut answer = worker.lock(&generation.answer)?;
            Ok(answer.advance(&mut *worker.lock(&session)?)?.cloned())
        })
    })?;
    piece.map(|piece| describe(py, &piece)).transpose()
}

/// All of the pieces as one, and the seed. Given the session, it first writes what is left.
pub fn whole_answer(
    py: Python<'_>,
    generation: Handle<Generation>,
    session: Option<Handle<SharedSession>>,
) -> Result<(Dict<'_>, u64)> {
    let (generation, session) = (generation.get(py)?, session.map(|it| it.get(py)).transpose()?);
    let (whole, seed) = generation.call().run(py, move |worker| {
        let mut answer = worker.lock(&generation.answer)?;
        if let Some(session) = session {
            let mut session = worker.lock(&session)?;
            while answer.advance(&mut session)?.is_some() {}
        }
        Ok((answer.pieces.iter().cloned().collect(), answer.seed))
    })?;
    Ok((describe(py, &whole)?, seed))
}

pub fn stop(py: Python<'_>, generation: Handle<Generation>) -> Result<()> {
    // In a forked child there is nothing to stop.
    generation.get(py).iter().for_each(|generation| generation.cancel.cancel());
    Ok(())
}

fn describe<'py>(py: Python<'py>, piece: &Piece) -> Result<Dict<'py>> {
    let usage = piece.usage();
    let usage = fields! { py,
        prompt_tokens: usage.prompt_tokens(),
        cached_tokens: usage.cached_tokens(),
        generated_tokens: usage.generated_tokens(),
        reasoning_tokens: usage.reasoning_tokens(),
        drafted_tokens: usage.drafted_tokens(),
        accepted_tokens: usage.accepted_tokens(),
        prompt_time: usage.prompt_time().as_secs_f64(),
        generation_time: usage.generation_time().as_secs_f64(),
    };
    let calls = piece.tool_calls().iter().map(|it| (it.index(), it.name(), it.arguments()));
    Ok(fields! { py,
        text: piece.text(),
        reasoning: piece.reasoning(),
        tool_calls: Vec::from_iter(calls),
        tokens: piece.tokens(),
        logprobs: logprobs(piece.logprobs()),
        prompt_logprobs: logprobs(piece.prompt_logprobs()),
        finish: piece.finish().map(finish_name),
        stop_string: piece.stop_string(),
        usage: usage,
    })
}

type Scored = (u32, f32);

fn logprobs(all: &[Logprob]) -> Vec<(Scored, Vec<Scored>)> {
    let scored = |it: &Logprob| (it.token(), it.value());
    all.iter().map(|it| (scored(it), it.alternatives().iter().map(scored).collect())).collect()
}

fn finish_name(finish: Finish) -> &'static str {
    match finish {
        Finish::EndToken => "end_token",
        Finish::StopString => "stop_string",
        Finish::TokenLimit => "token_limit",
        Finish::ContextFull => "context_full",
        Finish::ToolCalls => "tool_calls",
        _ => "cancelled",
    }
}
