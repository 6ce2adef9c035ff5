//! How likely the model held a token to be.

use super::candidates::Candidates;
use crate::Result;

/// A token and the natural logarithm of its probability, from
/// [`Piece::logprobs`](crate::Piece::logprobs). It is the model's own, before any sampling step.
#[derive(Debug, Clone, PartialEq)]
pub struct Logprob {
    token: u32,
    value: f32,
    alternatives: Vec<Self>,
}

impl Logprob {
    pub(super) fn new(
        logits: &[f32],
        token: u32,
        alternatives: usize,
        candidates: &mut Candidates,
    ) -> Result<Self> {
        candidates.gather(logits, &[], None, alternatives.max(1))?;
        let best = candidates.best().logit;
        // Even a million tokens this far down add up to less than an f32 can show.
        let near = logits.iter().filter(|&&logit| logit > best - 32.0);
        let total = near.map(|logit| f64::from((logit - best).exp())).sum::<f64>().ln() as f32;
        let of = |token: u32| Self {
            token,
            value: logits[token as usize] - best - total,
            alternatives: Vec::new(),
        };
        let alternatives = candidates.ranked(alternatives).iter().map(|it| of(it.token)).collect();
        Ok(Self { alternatives, ..of(token) })
    }

    /// The token.
    pub fn token(&self) -> u32 {
        self.token
    }

    /// The logarithm, which is 0 or less.
    pub fn value(&self) -> f32 {
        self.value
    }

    /// The likeliest tokens in its place, likeliest first. They have no alternatives of their own.
    pub fn alternatives(&self) -> &[Self] {
        &self.alternatives
    }
}
