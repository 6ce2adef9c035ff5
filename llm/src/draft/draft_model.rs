//! Drafting with a small model.

use super::acceptance::DraftLength;
use super::cost::Cost;
use crate::sampling::Sampler;
use crate::{ErrorKind, Model, Result, Session};

pub(super) struct DraftModel {
    model: Model,
    pub length: DraftLength,
}

impl DraftModel {
    pub fn new(target: &Model, small: &Model, row_cost: f32) -> Self {
        let length = DraftLength::new(target, small.info().weight_bytes(), row_cost);
        Self { model: small.clone(), length }
    }

    pub fn guess(&mut self, session: &mut Session, most: usize, cost: Cost) -> Result<Vec<u32>> {
        let room = self.model.token_limit().saturating_sub(session.tokens().len());
        let count = self.length.choose(most.min(room), cost);
        if count == 0 {
            return Ok(Vec::new());
        }

        // Either model may have rows of padding that the other lacks.
        let known = session.model().vocabulary_size().min(self.model.vocabulary_size());
        let tokens = Vec::from_iter(session.tokens().iter().map(|&id| id.min(known as u32 - 1)));
        let small = session.draft_session(&self.model);
        small.restart_with(tokens);
        small.catch_up(1);
        let mut sampler = Sampler::greedy();
        let mut guesses = Vec::new();
        while guesses.len() < count {
            // A long prompt is read a pass at a time, so that other answers are not held up.
            let mut network = self.model.network();
            let logits = match network.run([small.segment(self.model.batch_size(), 1)], None) {
                // Guesses only save time.
                Err(error) if error.kind() == ErrorKind::OutOfMemory => break,
                logits => logits?,
            };
            if small.unread() > 0 {
                break;
            }
            self.model.check_logits(logits)?;
            if guesses.is_empty() && !small.is_rewindable() {
                small.checkpoint()?;
            }
            let token = sampler.sample(&logits[..known], &[], &[], None)?;
            small.push(token);
            guesses.push(token);
        }
        self.length.expect(&guesses);
        Ok(guesses)
    }
}
