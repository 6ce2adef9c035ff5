//! Mirostat (Basu et al., 2021), which cuts off unlikely tokens so as to hold the surprise of the
//! text near a target. Surprise is in bits.

use std::f64::consts::LN_2;

use super::candidates::Candidates;

/// How many of the likeliest tokens version 1 fits Zipf's law to.
const FITTED_TOKENS: usize = 100;

#[derive(Debug, Clone)]
pub(super) struct Mirostat {
    version: u8,
    target: f64,
    learning_rate: f64,
    /// The most surprise that a token may have, which the paper calls mu.
    limit: f64,
}

impl Mirostat {
    pub fn new(version: u8, tau: f32, eta: f32) -> Self {
        let target = f64::from(tau);
        Self { version, target, learning_rate: eta.into(), limit: 2.0 * target }
    }

    /// Draws a token, and learns from its surprise.
    pub fn draw(&mut self, candidates: &mut Candidates, vocabulary: usize, fraction: f64) -> u32 {
        let kept = match self.version {
            1 => self.zipf_count(candidates, vocabulary),
            _ => candidates.surprises().filter(|nats| nats / LN_2 <= self.limit).count(),
        };
        candidates.keep_top(kept.max(1));
        let token = candidates.draw(1.0, fraction);
        self.limit -= self.learning_rate * (candidates.surprise_of(token) / LN_2 - self.target);
        token
    }

    /// The top-k that would give the surprise wanted, if the probabilities followed Zipf's law.
    fn zipf_count(&self, candidates: &mut Candidates, vocabulary: usize) -> usize {
        let (mut products, mut squares) = (0.0, 0.0);
        for (rank, pair) in (1..).zip(candidates.ranked(FITTED_TOKENS).windows(2)) {
            let step = (f64::from(rank + 1) / f64::from(rank)).ln();
            products += step * (f64::from(pair[0].logit) - f64::from(pair[1].logit));
            squares += step * step;
        }
        let exponent = products / squares;
        let excess = exponent - 1.0;
        let covered = 1.0 - (vocabulary as f64).powf(-excess);
        (excess * self.limit.exp2() / covered).powf(exponent.recip()) as usize
    }
}
