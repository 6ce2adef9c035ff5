//! Drafting with the model's own head for multi-token prediction (MTP).
//!
//! The head reads each token together with the model's hidden state at the token before. It has a
//! KV cache of its own, which lasts for one answer, and so lacks whatever was found cached. That
//! can only make its guesses worse.

use super::acceptance::DraftLength;
use super::cost::Cost;
use crate::model::History;
use crate::sampling::Sampler;
use crate::{Model, Result, Session};

/// While nothing is guessed, the head still reads the hidden states once there are this many.
const MOST_UNREAD: usize = 32;

pub(super) struct DraftHead {
    pub length: DraftLength,
    history: History,
    /// The hidden states that it has not read, of consecutive tokens up to the position `end`.
    unread: Vec<f32>,
    end: usize,
}

impl DraftHead {
    pub fn new(model: &Model, row_cost: f32) -> Option<Self> {
        let length = DraftLength::new(model, model.info().draft_head_bytes()?, row_cost);
        Some(Self { length, history: History::default(), unread: Vec::new(), end: 0 })
    }

    /// Takes the hidden states that a pass gave, for the tokens from `start` on.
    pub fn note(&mut self, width: usize, start: usize, hidden: &[f32]) {
        // A recurrent model reads some tokens twice, and a cached prefix leaves a gap.
        if start > self.end {
            self.unread.clear();
        }
        let new = hidden.get(self.end.saturating_sub(start) * width..).unwrap_or_default();
        self.unread.extend_from_slice(new);
        self.end = self.end.max(start + hidden.len() / width);
    }

    /// Drops the hidden states of wrong guesses. It reads the others if they have mounted up.
    pub fn keep_up(&mut self, session: &Session) {
        let (width, known) = (session.model().info().width(), session.tokens().len() - 1);
        if self.end > known {
            self.unread.truncate(self.unread.len().saturating_sub((self.end - known) * width));
            self.end = known;
        }
        if self.unread.len() > MOST_UNREAD * width {
            // The latest stays, for the next guess to start from.
            let latest = self.unread.split_off(self.unread.len() - width);
            self.end -= 1;
            self.run(session, 0);
            (self.unread, self.end) = (latest, self.end + 1);
        }
    }

    pub fn guess(&mut self, session: &Session, most: usize, cost: Cost) -> Vec<u32> {
        let is_current = !self.unread.is_empty() && self.end == session.tokens().len() - 1;
        let count = if is_current { self.length.choose(most, cost) } else { 0 };
        let guesses = if count > 0 { self.run(session, count) } else { Vec::new() };
        self.length.expect(&guesses);
        guesses
    }

    /// Guesses only save time, so after an error the head starts afresh. If the fault is the
    /// device's, the model's next pass meets it too.
    fn run(&mut self, session: &Session, count: usize) -> Vec<u32> {
        self.read_and_guess(session, count).unwrap_or_else(|_| {
            self.history = History::default();
            Vec::new()
        })
    }

    fn read_and_guess(&mut self, session: &Session, count: usize) -> Result<Vec<u32>> {
        let (model, mut hidden) = (session.model(), std::mem::take(&mut self.unread));
        let rows = hidden.len() / model.info().width();
        let mut tokens = session.tokens()[self.end + 1 - rows..=self.end].to_vec();
        let (mut runner, mut guesses, mut sampler) =
            (model.network(), Vec::new(), Sampler::greedy());
        let mut certain = None;
        loop {
            let head = runner.run_draft_head(&mut self.history, &tokens, &hidden, count.min(1))?;
            certain.get_or_insert(self.history.len());
            if count > 0 {
                // Each further guess is made from the head's own hidden state.
                guesses.push(sampler.sample(head.logits()?, &[], &[], None)?);
                (tokens, hidden) = (guesses[guesses.len() - 1..].to_vec(), head.hidden()?.to_vec());
            }
            if guesses.len() == count {
                self.history.rewind(certain.unwrap_or(0));
                return Ok(guesses);
            }
        }
    }
}
