//! One answer, from its prompt to its last piece.

use std::time::Instant;

use siskin_ggml::Cancel;

use super::stop::StopStrings;
use super::{Finish, GenerateOptions, Piece, Usage};
use crate::{Delta, Error, Prompt, Reply, Result, Sampler, Session};

pub(super) struct Task {
    sampler: Sampler,
    reply: Reply,
    stops: StopStrings,
    max_tokens: Option<usize>,
    ignore_eos: bool,
    cancel: Option<Cancel>,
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
    pub fn start(
        session: &mut Session,
        prompt: &Prompt,
        options: &GenerateOptions,
    ) -> Result<Self> {
        let started = Instant::now();
        let model = session.model().clone();
        let sampler = Sampler::new(&options.sampling, &model.sampling())?;
        let encoded = prompt.encode(model.tokenizer())?;
        let prompt_tokens = encoded.tokens.len();
        model.check_length(prompt_tokens)?;
        session.restart_with(encoded.tokens);

        // The next prompt will part from this one where a template rewrites the start of the
        // answer. If it is the very same, its last token has to be read again.
        let parting = encoded.checkpoint.unwrap_or(usize::MAX).min(prompt_tokens - 1);
        let is_useful = model.info().needs_checkpoints() && parting >= session.read().max(1);
        Ok(Self {
            sampler,
            reply: Reply::new(prompt, options.split_reasoning, options.control_tokens),
            stops: StopStrings::new(options.stops.clone()),
            max_tokens: options.max_tokens,
            ignore_eos: options.ignore_eos,
            cancel: options.cancel.clone(),
            checkpoint: is_useful.then_some(parting),
            usage: Usage { prompt_tokens, cached_tokens: session.read(), ..Usage::default() },
            started,
            waited: 0,
            running: true,
        })
    }

    pub fn is_running(&self) -> bool {
        self.running
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub fn seed(&self) -> u64 {
        self.sampler.seed()
    }

    pub fn cancel(&self) -> Option<&Cancel> {
        self.cancel.as_ref()
    }

    /// Takes the checkpoint if it is due, and says how many tokens the next pass may read.
    pub fn prepare(&mut self, session: &mut Session) -> Result<usize> {
        if self.checkpoint.take_if(|at| *at == session.read()).is_some() {
            session.checkpoint()?;
        }
        Ok(self.checkpoint.map_or(session.unread(), |at| at - session.read()))
    }

    /// Chooses the token that follows the session's last, given its logits.
    pub fn advance(&mut self, session: &mut Session, logits: &[f32]) -> Result<Piece> {
        if let Some(finish) = self.limit_reached(session) {
            return Ok(self.stop(finish));
        }
        let model = session.model().clone();
        let tokenizer = model.tokenizer();
        let banned = if self.ignore_eos { tokenizer.end_tokens() } else { &[] };
        let chosen = self.sampler.sample(logits, session.tokens(), banned);
        let token = chosen.or_else(|error| model.check_logits(logits).and(Err(error)))?;
        session.push(token);
        self.note_time();
        self.usage.generated_tokens += 1;

        let mut piece = self.piece(Some(token));
        if tokenizer.is_end(token) {
            return Ok(self.finish(piece, Finish::EndToken));
        }
        let delta = self.reply.push(tokenizer, token);
        self.extend(&mut piece, delta);
        let stopped = self.stops.is_reached().then_some(Finish::StopString);
        Ok(match stopped.or(self.limit_reached(session)) {
            Some(finish) => self.finish(piece, finish),
            None => piece,
        })
    }

    /// Ends the answer with no further token.
    pub fn stop(&mut self, finish: Finish) -> Piece {
        if self.usage.generated_tokens == 0 {
            self.note_time();
        }
        self.finish(self.piece(None), finish)
    }

    pub fn fail(&mut self, error: Error) -> Error {
        self.running = false;
        error
    }

    fn limit_reached(&self, session: &Session) -> Option<Finish> {
        if self.max_tokens == Some(self.usage.generated_tokens) {
            return Some(Finish::TokenLimit);
        }
        (session.tokens().len() >= session.model().context_size()).then_some(Finish::ContextFull)
    }

    fn note_time(&mut self) {
        let elapsed = self.started.elapsed();
        match self.usage.generated_tokens {
            0 => self.usage.prompt_time = elapsed,
            _ => self.usage.generation_time = elapsed - self.usage.prompt_time,
        }
    }

    fn piece(&self, token: Option<u32>) -> Piece {
        let (text, reasoning) = (String::new(), String::new());
        Piece { text, reasoning, token, finish: None, usage: self.usage }
    }

    fn extend(&mut self, piece: &mut Piece, delta: Delta) {
        piece.text += &self.stops.push(&delta.text);
        piece.reasoning += &delta.reasoning;
    }

    /// Makes a piece the last, and adds to it whatever text was held back.
    fn finish(&mut self, mut piece: Piece, finish: Finish) -> Piece {
        let rest = self.reply.finish();
        self.extend(&mut piece, rest);
        piece.text += &self.stops.flush();
        piece.finish = Some(if self.stops.is_reached() { Finish::StopString } else { finish });
        self.running = false;
        piece
    }
}
