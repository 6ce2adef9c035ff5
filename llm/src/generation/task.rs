//! One answer, from its prompt to its last piece.
//!
//! A task starts in prefill, in which passes read its prompt. It then decodes: each pass reads the
//! last sampled token and any drafted ones, and the next tokens are sampled from its logits.

use std::mem;
use std::time::Instant;

use siskin_ggml::Cancel;

use super::checkpoints::Checkpoints;
use super::prepared::PreparedRequest;
use super::scoring::{MOST_SCORED_AT_ONCE, PromptScores};
use super::stop::StopStrings;
use super::{Finish, GenerateOptions, Piece, Usage};
use crate::chat::Reply;
use crate::draft::Drafter;
use crate::sampling::Sampler;
use crate::structured::{Allowed, StructuredOutput};
use crate::tools::{CallReader, Delta};
use crate::{Error, Model, Result, Session};

pub(super) struct Task {
    options: GenerateOptions,
    sampler: Sampler,
    structured: StructuredOutput,
    reply: Reply,
    stops: StopStrings,
    scores: PromptScores,
    pub drafter: Option<Drafter>,
    /// The drafted tokens, which stay at the end of the session until the pass has verified them.
    drafted: Vec<u32>,
    /// The right tokens that a recurrent model has to read again, since a wrong guess followed them.
    undone: usize,
    pub checkpoints: Checkpoints,
    /// The most tokens that the session has had read. It has fewer after a preemption.
    furthest: usize,
    usage: Usage,
    started: Instant,
    /// The steps that have gone by since it last had a share of a pass.
    pub waited: usize,
    running: bool,
}

impl Task {
    /// Puts the prompt in the session. After an error, the session is as it was.
    pub fn start(session: &mut Session, request: PreparedRequest) -> Result<Self> {
        let PreparedRequest {
            model,
            mut prompt,
            mut options,
            sampler,
            structured,
            reply,
            drafter,
            scales,
        } = request;
        if !session.model().is(&model) {
            return Err(Error::invalid_input("the session is another model's"));
        }
        let prompt_tokens = prompt.tokens.len();
        session.publish(false);
        session.read_with(scales);
        if options.prompt_logprobs.is_some() {
            session.rewind(0);
        }
        session.restart_with(mem::take(&mut prompt.tokens));
        session.set_pictures(mem::take(&mut prompt.pictures));
        Ok(Self {
            stops: StopStrings::new(mem::take(&mut options.stops)),
            scores: options
                .prompt_logprobs
                .map(|it| PromptScores::new(prompt_tokens, it))
                .unwrap_or_default(),
            options,
            sampler,
            structured,
            reply,
            drafter,
            drafted: Vec::new(),
            undone: 0,
            checkpoints: Checkpoints::new(session, &prompt),
            furthest: session.read(),
            usage: Usage { prompt_tokens, cached_tokens: session.read(), ..Usage::default() },
            started: Instant::now(),
            waited: 0,
            running: true,
        })
    }

    pub fn is_running(&self) -> bool {
        self.running
    }

    /// Whether its prefill is over, and it has nothing to read again after a preemption.
    pub fn is_decoding(&self, session: &Session) -> bool {
        self.usage.generated_tokens > 0 && session.unread() <= 1 + self.undone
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

    /// Skips what other sessions have read, and takes any checkpoint that is then due.
    pub fn catch_up(&mut self, session: &mut Session) -> Result<()> {
        if !self.is_decoding(session)
            && let Some(branch) = session.catch_up(1 + self.scores.left())
        {
            // A third prompt is likely to diverge where a second one did.
            self.checkpoints.add(session, branch);
            self.usage.cached_tokens += session.read().saturating_sub(self.furthest);
        }
        self.furthest = self.furthest.max(session.read());
        self.checkpoints.take_due(session).map(drop)
    }

    /// Lets other sessions use what a pass has read. It would cost a page to do so for each token.
    pub fn after_pass(&mut self, session: &mut Session) -> Result<()> {
        self.furthest = self.furthest.max(session.read());
        if self.scores.left() > 0 {
            self.scores.take_rows(session, &mut self.sampler)?;
        }
        let is_prefill = self.usage.generated_tokens == 0 || session.unread() > 0;
        if is_prefill && !self.checkpoints.take_due(session)? {
            session.publish(false);
        }
        if self.usage.generated_tokens == 0 && session.unread() == 0 {
            session.model().cache().count_prompt(self.usage.cached_tokens);
        }
        Ok(())
    }

    /// Adds up to `room` drafted tokens to the session, for a pass of `rows` other rows, and says
    /// how many. They stay until [`advance`](Self::advance) or
    /// [`discard_draft`](Self::discard_draft).
    pub fn draft(&mut self, session: &mut Session, room: usize, rows: usize) -> Result<usize> {
        let (left, is_decoding) = (self.tokens_left(session), self.is_decoding(session));
        if let Some(drafter) = self.drafter.as_mut().filter(|_| is_decoding) {
            self.drafted = drafter.guess(session, room.min(left - 1), rows)?;
            self.drafted.iter().for_each(|&token| session.push(token));
        }
        Ok(self.drafted.len())
    }

    /// How many of the session's last tokens it needs the logits of.
    pub fn rows_wanted(&self) -> usize {
        self.scores.left() + 1 + self.drafted.len()
    }

    /// The most tokens that its next pass may read.
    pub fn next_pass(&self, session: &Session) -> usize {
        let most = if self.scores.left() > 0 { MOST_SCORED_AT_ONCE } else { usize::MAX };
        self.checkpoints.tokens_until_next(session).min(most)
    }

    /// Removes the drafted tokens of a pass that failed.
    pub fn discard_draft(&mut self, session: &mut Session) {
        session.rewind(session.tokens().len() - mem::take(&mut self.drafted).len());
    }

    /// Samples a token from the first row of logits, and goes on to the next row for as long as
    /// the sampled tokens match the draft.
    pub fn advance(&mut self, session: &mut Session, logits: &[f32]) -> Result<Piece> {
        if let Some(finish) = self.limit_reached(session).filter(|_| self.drafted.is_empty()) {
            return Ok(self.stop(finish));
        }
        let (model, drafted) = (session.model().clone(), mem::take(&mut self.drafted));
        self.usage.drafted_tokens += drafted.len();
        let mut piece = self.new_piece();
        let finish = session.replace_draft(drafted.len(), |session| -> Result<_> {
            for (index, row) in logits.chunks(model.vocabulary_size()).enumerate() {
                let finish = self.add_token(&model, session, row, &mut piece)?;
                let is_accepted = drafted.get(index) == session.tokens().last();
                self.usage.accepted_tokens += usize::from(is_accepted);
                if finish.is_some() || !is_accepted {
                    return Ok(finish);
                }
            }
            Ok(None)
        })?;
        self.undone = session.unread().saturating_sub(1);
        piece.usage = self.usage;
        if let Some(finish) = finish {
            piece = self.finish(piece, finish);
            session.publish(false);
        }
        self.structured.read(&piece.text, &piece.tool_calls)?;
        if matches!(piece.finish, Some(Finish::EndToken | Finish::ToolCalls)) {
            self.structured.check_whole(&self.reply)?;
        }
        Ok(piece)
    }

    /// Ends the answer with no further token.
    pub fn stop(&mut self, finish: Finish) -> Piece {
        if self.usage.generated_tokens == 0 {
            self.note_time();
        }
        let piece = self.new_piece();
        self.finish(piece, finish)
    }

    fn new_piece(&mut self) -> Piece {
        Piece { prompt_logprobs: mem::take(&mut self.scores.scores), ..Piece::empty(self.usage) }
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
        let chosen = self.choose(model, &session.text_tokens(), logits);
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
        self.usage.reasoning_tokens += usize::from(is_thought);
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
        allowed.min(session.model().token_limit().saturating_sub(session.tokens().len()))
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
        piece.stop_string = self.stops.reached();
        self.running = false;
        piece
    }
}
