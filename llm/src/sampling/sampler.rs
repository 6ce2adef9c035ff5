//! Runs the sampling steps of one generation.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use super::candidates::{Candidate, Candidates};
use super::chain::{self, Step};
use super::mirostat::Mirostat;
use super::random::Random;
use super::{Logprob, Sampling};
use crate::{Result, Tokenizer};

#[derive(Debug, Clone, Default)]
pub(crate) struct Sampler {
    biases: BTreeMap<u32, f32>,
    /// The penalties that come first. They change a few logits, so no list of all is needed yet.
    penalties: Vec<Step>,
    /// The top-k that follows them, which is applied as the list is made.
    most: usize,
    steps: Vec<Step>,
    min_keep: usize,
    mirostat: Option<Mirostat>,
    seed: u64,
    random: Random,
    candidates: Candidates,
}

impl Sampler {
    /// Takes each value from `asked`, else from the model's `defaults`, else llama.cpp's.
    pub fn new(asked: &Sampling, defaults: &Sampling, tokenizer: &Arc<Tokenizer>) -> Result<Self> {
        asked.check()?;
        let settings = asked.clone().or_file(defaults);
        let mut steps = chain::steps(&settings, tokenizer);
        let leading = steps.iter().take_while(|step| step.is_penalty()).count();
        let penalties = steps.drain(..leading).collect();
        let mut most = usize::MAX;
        if let Some(&Step::TopK(k)) = steps.first() {
            most = k;
            steps.remove(0);
        }
        let mirostat = settings.mirostat.filter(|&version| version > 0).map(|version| {
            let (tau, eta) = (settings.mirostat_tau, settings.mirostat_eta);
            Mirostat::new(version, tau.unwrap_or(5.0), eta.unwrap_or(0.1))
        });
        // A seed of 32 bits survives being read from JSON as a float.
        let seed = settings.seed.unwrap_or_else(|| fastrand::u32(..).into());
        Ok(Self {
            biases: settings.biases,
            penalties,
            most,
            steps,
            min_keep: settings.min_keep.unwrap_or(0),
            mirostat,
            seed,
            random: Random(seed),
            candidates: Candidates::default(),
        })
    }

    /// Always takes the likeliest token, whatever a file recommends.
    pub fn greedy() -> Self {
        Self { most: 1, ..Self::default() }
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
        let changes = self.changes(logits, history, banned);
        let Self { candidates, random, min_keep, .. } = self;
        candidates.gather(logits, &changes, allowed, self.most)?;

        // A temperature that comes last is left to the draw, which cannot overflow with it.
        let mut temperature = 1.0;
        for step in &self.steps {
            candidates.divide(mem::replace(&mut temperature, 1.0));
            match *step {
                Step::Penalties(_) | Step::Dry(_) => candidates.penalise(&step.penalties(history)),
                Step::TopNSigma(n) => candidates.keep_within_sigmas(n),
                Step::TopK(k) => candidates.keep_top(k),
                Step::Typical(p) => candidates.keep_typical(p, *min_keep),
                Step::Likely { top_p, min_p } => candidates.keep_likely(top_p, min_p, *min_keep),
                Step::Xtc { probability, threshold } => {
                    if random.fraction() < f64::from(probability) {
                        candidates.exclude_top_choices(threshold, *min_keep);
                    }
                }
                Step::Temperature(setting) => temperature = setting.of(candidates),
            }
        }
        let Some(mirostat) = &mut self.mirostat else {
            return Ok(candidates.draw(temperature, random.fraction()));
        };
        candidates.divide(temperature);
        Ok(mirostat.draw(candidates, logits.len(), random.fraction()))
    }

    pub fn logprob(&mut self, logits: &[f32], token: u32, alternatives: usize) -> Result<Logprob> {
        Logprob::new(logits, token, alternatives, &mut self.candidates)
    }

    /// The logits that the biases, the first penalties and the bans change, in order of id.
    fn changes(&self, logits: &[f32], history: &[u32], banned: &[u32]) -> Vec<Candidate> {
        let biased = self.biases.iter().filter_map(|(&token, bias)| {
            Some((token, (logits.get(token as usize)? + bias).min(f32::MAX)))
        });
        let mut changed: BTreeMap<u32, f32> = biased.collect();
        for (token, penalty) in self.penalties.iter().flat_map(|step| step.penalties(history)) {
            if let Some(&logit) = changed.get(&token).or(logits.get(token as usize)) {
                changed.insert(token, penalty.apply(logit));
            }
        }
        changed.extend(banned.iter().map(|&token| (token, f32::NEG_INFINITY)));
        changed.into_iter().map(|(token, logit)| Candidate { token, logit }).collect()
    }
}
