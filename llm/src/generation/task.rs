//! One answer, from its prompt to its last piece.

use std::mem;
use std::time::Instant;

use siskin_ggml::Cancel;

use super::stop::StopStrings;
use super::structured::{Allowed, StructuredOutput};
use super::{Finish, GenerateOptions, Piece, Request, Usage};
use crate::chat::Reply;
use crate::draft::Drafter;
use crate::sampling::Sampler;
use crate::tools::{CallReader, Delta};
use crate::{Error, Model, Result, Session};

pub(super) struct Task {
    options: GenerateOptions,
    sampler: Sampler,
    structured: StructuredOutput,
    reply: Reply,
    stops: StopStrings,
    drafter: Option<Drafter>,
    /// The tokens at the end of the session, for the length of a pass, that are only guessed.
    guesses: Vec<u32>,
    /// The length at which the session's checkpoint is still to be taken.
    checkpoint: Option<usize>,
    usage: Usage,
    started: Instant,
    /// The steps that have gone by since it last had a share of a pass.
    pub waited: usize,
    running: bool,
}

impl Task {
    /// Puts the prompt in the session. After an error, the session is as it was.
    pub fn start(session: &mut Session, request: Request) -> Result<Self> {
        let Request { model, prompt, mut options, sampler, structured, reply, drafter } = request;
        if !session.model().is(&model) {
            return Err(Error::invalid_input("the session is another model's"));
        }
        let prompt_tokens = prompt.tokens.len();
        session.restart_with(prompt.tokens);

        // The next prompt will part from this one where a template rewrites the start of the
        // answer. If it is the very same, its last token has to be read again.
        let parting = prompt.checkpoint.unwrap_or(usize::MAX).min(prompt_tokens - 1);
        let is_useful = model.info().needs_checkpoints() && parting >= session.read().max(1);
        Ok(Self {
            stops: StopStrings::new(mem::take(&mut options.stops)),
            options,
            sampler,
            structured,
            reply,
            drafter: drafter.filter(|_| session.is_rewindable()),
            guesses: Vec::new(),
            checkpoint: is_useful.then_some(parting),
            usage: Usage { prompt_tokens, cached_tokens: session.read(), ..Usage::default() },
            started: Instant::now(),
            waited: 0,
            running: true,
        })
    }

    pub fn is_running(&self) -> bool {
        self.running
    }

    /// Whether it is past its prompt.
    pub fn is_generating(&self) -> bool {
        self.usage.generated_tokens > 0
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub fn seed(&self) -> u64 {
        self.sampler.seed()
    }

    pub fn cancel(&self) -> Option<&Cancel> {
        self.options.cancel.as_ref()
    }

    /// Takes the checkpoint if it is due, and says how many tokens the next pass may read.
    pub fn prepare(&mut self, session: &mut Session) -> Result<usize> {
        if self.checkpoint.take_if(|at| *at == session.read()).is_some() {
            session.checkpoint()?;
        }
        Ok(self.checkpoint.map_or(session.unread(), |at| at - session.read()))
    }

    /// Adds up to `room` guesses to the session, for a pass that has `rows` without them, and says
    /// how many. They stay until [`advance`](Self::advance) or [`retract`](Self::retract).
    pub fn guess(&mut self, session: &mut Session, room: usize, rows: usize) -> Result<usize> {
        let (left, is_generating) = (self.tokens_left(session), self.is_generating());
        if let Some(drafter) = self.drafter.as_mut().filter(|_| is_generating) {
            self.guesses = drafter.guess(session, room.min(left - 1), rows)?;
            self.guesses.iter().for_each(|&token| session.push(token));
        }
        Ok(self.guesses.len())
    }

    /// The rows of logits that the pass owes it, once it has read all of its session.
    pub fn rows_wanted(&self) -> usize {
        1 + self.guesses.len()
    }

    /// Takes back the guesses of a pass that failed.
    pub fn retract(&mut self, session: &mut Session) {
        session.rewind(session.tokens().len() - mem::take(&mut self.guesses).len());
    }

    /// Chooses a token from the first row of logits, and from the next for each that was guessed.
    pub fn advance(&mut self, session: &mut Session, logits: &[f32]) -> Result<Piece> {
        if let Some(finish) = self.limit_reached(session).filter(|_| self.guesses.is_empty()) {
            return Ok(self.stop(finish));
        }
        let (model, guesses) = (session.model().clone(), mem::take(&mut self.guesses));
        self.usage.drafted_tokens += guesses.len();
        let mut piece = Piece::empty(self.usage);
        let finish = session.replace_guesses(guesses.len(), |session| -> Result<_> {
            for (index, row) in logits.chunks(model.vocabulary_size()).enumerate() {
                let finish = self.add_token(&model, session, row, &mut piece)?;
                let was_guessed = guesses.get(index) == session.tokens().last();
                self.usage.accepted_tokens += usize::from(was_guessed);
                if finish.is_some() || !was_guessed {
                    return Ok(finish);
                }
            }
            Ok(None)
        })?;
        piece.usage = self.usage;
        if let Some(finish) = finish {
            piece = self.finish(piece, finish);
        }
        self.structured.check(&piece, &self.reply).map(|()| piece)
    }

    /// Ends the answer with no further token.
    pub fn stop(&mut self, finish: Finish) -> Piece {
        if !self.is_generating() {
            self.note_time();
        }
        self.finish(Piece::empty(self.usage), finish)
    }

    pub fn fail(&mut self, error: Error) -> Error {
        self.running = false;
        error
    }

    /// Adds the next token to the session and the piece, and says whether it ends the answer.
    fn add_token(
        &mut self,
        model: &Model,
        session: &mut Session,
        logits: &[f32],
        piece: &mut Piece,
    ) -> Result<Option<Finish>> {
        let chosen = self.choose(model, session.tokens(), logits);
        let token = chosen.or_else(|error| model.check_logits(logits).and(Err(error)))?;
        session.push(token);
        self.note_time();
        self.usage.generated_tokens += 1;
        piece.tokens.push(token);
        if let Some(alternatives) = self.options.logprobs {
            piece.logprobs.push(self.sampler.logprob(logits, token, alternatives)?);
        }
        if model.tokenizer().is_end(token) {
            return Ok(Some(Finish::EndToken));
        }

        if let Some(drafter) = &mut self.drafter {
            drafter.observe(session.tokens());
        }
        let is_thought = self.reply.is_thinking();
        let delta = self.reply.push(model.tokenizer(), token);
        self.structured.push(&self.reply, token, is_thought)?;
        self.extend(piece, delta);
        if self.reply.calls().is_some_and(CallReader::is_done) || self.structured.is_complete() {
            return Ok(Some(Finish::EndToken));
        }
        Ok(self.stops.is_reached().then_some(Finish::StopString).or(self.limit_reached(session)))
    }

    fn choose(&mut self, model: &Model, history: &[u32], logits: &[f32]) -> Result<u32> {
        let (ends, mut banned) = (model.tokenizer().end_tokens(), Vec::new());
        loop {
            let allowed = self.structured.allowed(&self.reply, ends, self.options.ignore_eos)?;
            banned.extend(if matches!(allowed, Allowed::AnyButEnd) { ends } else { &[] });
            let mask = if let Allowed::Only(mask) = allowed { Some(mask) } else { None };
            let token = self.sampler.sample(logits, history, &banned, mask)?;
            if self.structured.admits(&self.reply, model.tokenizer(), token)? {
                return Ok(token);
            }
            banned.push(token);
        }
    }

    fn limit_reached(&self, session: &Session) -> Option<Finish> {
        if self.options.max_tokens == Some(self.usage.generated_tokens) {
            return Some(Finish::TokenLimit);
        }
        (self.tokens_left(session) == 0).then_some(Finish::ContextFull)
    }

    fn tokens_left(&self, session: &Session) -> usize {
        let allowed = self.options.max_tokens.unwrap_or(usize::MAX) - self.usage.generated_tokens;
        allowed.min(session.model().context_size().saturating_sub(session.tokens().len()))
    }

    fn note_time(&mut self) {
        let elapsed = self.started.elapsed();
        match self.usage.generated_tokens {
            0 => self.usage.prompt_time = elapsed,
            _ => self.usage.generation_time = elapsed - self.usage.prompt_time,
        }
    }

    fn extend(&mut self, piece: &mut Piece, delta: Delta) {
        piece.text += &self.stops.push(&delta.text);
        piece.reasoning += &delta.reasoning;
        piece.tool_calls.extend(delta.calls);
    }

    /// Makes a piece the last, and adds to it whatever text was held back.
    fn finish(&mut self, mut piece: Piece, finish: Finish) -> Piece {
        let rest = self.reply.finish();
        self.extend(&mut piece, rest);
        piece.text += &self.stops.flush();
        piece.finish = Some(match finish {
            _ if self.stops.is_reached() => Finish::StopString,
            Finish::EndToken if self.reply.calls().is_some_and(CallReader::has_called) => {
                Finish::ToolCalls
            }
            other => other,
        });
        self.running = false;
        piece
    }
}
