//! The logprobs of a prompt's own tokens.

use crate::sampling::Sampler;
use crate::{Logprob, Result, Session};

/// Each token in a pass has a whole row of logits, which can take a megabyte.
pub(super) const MOST_SCORED_AT_ONCE: usize = 64;

#[derive(Default)]
pub(super) struct PromptScores {
    alternatives: usize,
    /// The tokens still to be scored, which are the last of the prompt.
    left: usize,
    pub scores: Vec<Logprob>,
}

impl PromptScores {
    /// Nothing comes before the first token, so it has no score.
    pub fn new(prompt_tokens: usize, alternatives: usize) -> Self {
        Self { alternatives, left: prompt_tokens.saturating_sub(1), scores: Vec::new() }
    }

    pub fn left(&self) -> usize {
        self.left
    }

    /// Takes the rows that it needs off the front of the session's logits.
    pub fn take_rows(&mut self, session: &mut Session, sampler: &mut Sampler) -> Result<()> {
        let (model, mut logits) = (session.model().clone(), std::mem::take(session.logits_mut()));
        let (width, rows) = (model.vocabulary_size(), self.left);
        let rows = rows.min(logits.len() / width);
        for row in logits.chunks(width).take(rows) {
            model.check_logits(row)?;
            let token = session.tokens()[self.scores.len() + 1];
            self.scores.push(sampler.logprob(row, token, self.alternatives)?);
            self.left -= 1;
        }
        logits.drain(..rows * width);
        *session.logits_mut() = logits;
        Ok(())
    }
}
