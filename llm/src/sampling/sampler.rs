//! The sampling steps of one generation, in order.

use std::collections::BTreeMap;

use super::candidates::{Candidate, Candidates};
use super::random::Random;
use super::{Logprob, Sampling};
use crate::Result;

#[derive(Debug, Clone)]
pub(crate) struct Sampler {
    biases: BTreeMap<u32, f32>,
    penalties: Penalties,
    top_k: usize,
    top_p: f32,
    min_p: f32,
    temperature: f32,
    seed: u64,
    random: Random,
    candidates: Candidates,
}

#[derive(Debug, Clone)]
struct Penalties {
    last_n: usize,
    repeat: f32,
    presence: f32,
    frequency: f32,
}

impl Sampler {
    /// Takes each value from `asked`, else from the model's `defaults`, else llama.cpp's.
    pub fn new(asked: &Sampling, defaults: &Sampling) -> Result<Self> {
        asked.check()?;
        // A seed of 32 bits survives being read from JSON as a float.
        let seed = asked.seed.unwrap_or_else(|| fastrand::u32(..).into());
        Ok(Self {
            biases: asked.biases.clone(),
            penalties: Penalties {
                last_n: asked.repeat_last_n.or(defaults.repeat_last_n).unwrap_or(64),
                repeat: asked.repeat_penalty.or(defaults.repeat_penalty).unwrap_or(1.0),
                presence: asked.presence_penalty.unwrap_or(0.0),
                frequency: asked.frequency_penalty.unwrap_or(0.0),
            },
            top_k: match asked.top_k.or(defaults.top_k).unwrap_or(40) {
                0 => usize::MAX,
                k => k,
            },
            top_p: asked.top_p.or(defaults.top_p).unwrap_or(0.95),
            min_p: asked.min_p.or(defaults.min_p).unwrap_or(0.05),
            temperature: asked.temperature.or(defaults.temperature).unwrap_or(0.8),
            seed,
            random: Random(seed),
            candidates: Candidates::default(),
        })
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Chooses the token that follows `history`, never one of `banned`. If there is a bit for each
    /// token in `allowed`, the steps see only those whose bit is set.
    pub fn sample(
        &mut self,
        logits: &[f32],
        history: &[u32],
        banned: &[u32],
        allowed: Option<&[u32]>,
    ) -> Result<u32> {
        let biased = self.biases.iter().filter_map(|(&token, bias)| {
            Some((token, (logits.get(token as usize)? + bias).min(f32::MAX)))
        });
        let mut changed = biased.collect();
        self.penalties.apply(logits, history, &mut changed);
        changed.extend(banned.iter().map(|&token| (token, f32::NEG_INFINITY)));
        let changes =
            Vec::from_iter(changed.into_iter().map(|(token, logit)| Candidate { token, logit }));

        if self.temperature == 0.0 {
            self.candidates.gather(logits, &changes, allowed, 1)?;
            return Ok(self.candidates.best().token);
        }
        self.candidates.gather(logits, &changes, allowed, self.top_k)?;
        self.candidates.keep_likely(self.top_p, self.min_p);
        Ok(self.candidates.draw(self.temperature, self.random.fraction()))
    }

    pub fn logprob(&mut self, logits: &[f32], token: u32, alternatives: usize) -> Result<Logprob> {
        Logprob::new(logits, token, alternatives, &mut self.candidates)
    }
}

impl Penalties {
    /// Puts the new logits of the recent tokens among those that have `changed`.
    fn apply(&self, logits: &[f32], history: &[u32], changed: &mut BTreeMap<u32, f32>) {
        let mut counts = BTreeMap::<u32, f32>::new();
        if (self.repeat, self.presence, self.frequency) != (1.0, 0.0, 0.0) {
            for &token in history.iter().rev().take(self.last_n) {
                *counts.entry(token).or_default() += 1.0;
            }
        }
        for (token, count) in counts {
            let logit = changed.get(&token).or(logits.get(token as usize));
            let Some(&logit) = logit.filter(|logit| logit.is_finite()) else { continue };
            let scaled = if logit > 0.0 { logit / self.repeat } else { logit * self.repeat };
            let lowered = scaled - (count * self.frequency + self.presence);
            changed.insert(token, lowered.clamp(f32::MIN, f32::MAX));
        }
    }
}
