//! The tokens that are still in the running, and the filters that thin them out.
//!
//! Only typical sampling sorts. The others find the last token to keep by selection, in linear time.
//! Candidates stay in order of id, so a draw does not depend on how a selection shuffles them.

use std::cmp::Ordering;

use super::penalties::Penalty;
use crate::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Candidate {
    pub token: u32,
    pub logit: f32,
}

impl Candidate {
    /// The likelier comes first, and of two alike the lower id.
    fn order(&self, other: &Self) -> Ordering {
        let by_logit = other.logit.partial_cmp(&self.logit).unwrap_or(Ordering::Equal);
        by_logit.then(self.token.cmp(&other.token))
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Candidates {
    list: Vec<Candidate>,
    shuffled: Vec<Candidate>,
}

impl Candidates {
    /// Starts again with the `most` likeliest tokens. `changes`, in order of id, replace logits.
    /// `allowed` has a bit for each token, if some are ruled out.
    pub fn gather(
        &mut self,
        logits: &[f32],
        changes: &[Candidate],
        allowed: Option<&[u32]>,
        most: usize,
    ) -> Result<()> {
        const BLOCK: usize = u32::BITS as usize;
        self.list.clear();
        let mut changes = changes.iter().peekable();
        let mut floor = f32::NEG_INFINITY;
        for (first, block) in (0u32..).step_by(BLOCK).zip(logits.chunks(BLOCK)) {
            let bits = allowed.map_or(!0, |words| *words.get(first as usize / BLOCK).unwrap_or(&0));
            // Nearly every block ends here, after a few vector comparisons. One with NaN does not.
            let is_low =
                bits == 0 || block.iter().fold(true, |is_low, &logit| is_low & (logit <= floor));
            if is_low && changes.peek().is_none_or(|change| change.token >= first + BLOCK as u32) {
                continue;
            }
            for (token, &logit) in (first..).zip(block) {
                if logit.is_nan() || logit == f32::INFINITY {
                    let message =
                        format!("the model gave a logit of {logit}: its file may be damaged");
                    return Err(Error::new(ErrorKind::InvalidFile, message));
                }
                let change = changes.next_if(|change| change.token == token);
                let logit = change.map_or(logit, |change| change.logit);
                if logit > floor && bits >> (token - first) & 1 == 1 {
                    self.list.push(Candidate { token, logit });
                }
            }
            if self.list.len() / 2 >= most {
                floor = self.keep_most(most);
            }
        }
        self.keep_top(most);
        if self.list.is_empty() {
            return Err(Error::invalid_input("every token has been ruled out"));
        }
        Ok(())
    }

    pub fn penalise(&mut self, penalties: &[(u32, Penalty)]) {
        for (token, penalty) in penalties {
            if let Ok(at) = self.list.binary_search_by_key(token, |candidate| candidate.token) {
                self.list[at].logit = penalty.apply(self.list[at].logit);
            }
        }
    }

    /// Applies a temperature. At 0, or so near it that logits overflow, only the likeliest stays.
    pub fn divide(&mut self, temperature: f32) {
        if temperature == 1.0 {
            return;
        }
        if !(self.best().logit / temperature).is_finite() {
            return self.keep_top(1);
        }
        self.list.iter_mut().for_each(|candidate| candidate.logit /= temperature);
        self.list.retain(|candidate| candidate.logit.is_finite());
    }

    pub fn keep_top(&mut self, count: usize) {
        if self.list.len() > count {
            self.keep_most(count);
        }
    }

    /// Keeps the tokens whose logits are within `n` standard deviations of the highest.
    pub fn keep_within_sigmas(&mut self, n: f32) {
        let logits = || self.list.iter().map(|candidate| f64::from(candidate.logit));
        let count = self.len() as f64;
        let mean = logits().sum::<f64>() / count;
        let variance = logits().map(|logit| (logit - mean).powi(2)).sum::<f64>() / count;
        let floor = f64::from(self.best().logit) - f64::from(n) * variance.sqrt();
        self.list.retain(|candidate| f64::from(candidate.logit) >= floor);
    }

    /// Keeps the tokens whose surprise is nearest to the entropy, until they hold more than `p`.
    pub fn keep_typical(&mut self, p: f32, min_keep: usize) {
        let entropy = self.entropy();
        let mut nearest = Vec::from_iter(self.surprises().zip(self.list.iter().copied()));
        nearest.sort_by(|(a, _), (b, _)| (a - entropy).abs().total_cmp(&(b - entropy).abs()));
        self.list.clear();
        let mut held = 0.0;
        for (surprise, candidate) in nearest {
            self.list.push(candidate);
            held += (-surprise).exp();
            if held > f64::from(p) && self.len() >= min_keep {
                break;
            }
        }
        self.list.sort_unstable_by_key(|candidate| candidate.token);
    }

    /// XTC: of the tokens whose probability reaches `threshold`, only the least likely stays.
    pub fn exclude_top_choices(&mut self, threshold: f32, min_keep: usize) {
        let is_top = |surprise: &f64| (-surprise).exp() >= f64::from(threshold);
        let top = self.surprises().filter(is_top).count();
        if top > 1 && self.len() - (top - 1) >= min_keep {
            let first = self.nth(top - 1);
            self.list.retain(|candidate| candidate.order(&first).is_ge());
        }
    }

    /// Keeps the fewest tokens that hold `top_p` of the probability, and of those the ones that are
    /// at least `min_p` times as likely as the likeliest. The `min_keep` likeliest stay in any case.
    pub fn keep_likely(&mut self, top_p: f32, min_p: f32, min_keep: usize) {
        let best = self.best().logit;
        let spared = (min_keep > 1).then(|| self.nth(min_keep.min(self.len()) - 1));
        let is_spared =
            |candidate: &Candidate| spared.is_some_and(|last| candidate.order(&last).is_le());
        let mass = |part: &[Candidate]| -> f64 {
            part.iter().map(|candidate| f64::from((candidate.logit - best).exp())).sum()
        };
        let wanted = (top_p < 1.0).then(|| f64::from(top_p) * mass(&self.list));
        // Both filters keep a head of the same order, so the cheaper may go first.
        let floor = best + min_p.ln();
        self.list.retain(|candidate| candidate.logit >= floor || is_spared(candidate));
        let Some(mut wanted) = wanted else { return };

        self.shuffled.clone_from(&self.list);
        let mut undecided = &mut self.shuffled[..];
        while undecided.len() > 1 {
            let half = undecided.len() / 2;
            undecided.select_nth_unstable_by(half, Candidate::order);
            let (likelier, rest) = undecided.split_at_mut(half);
            let held = mass(likelier);
            (undecided, wanted) =
                if held >= wanted { (likelier, wanted) } else { (rest, wanted - held) };
        }
        let last = undecided[0];
        self.list.retain(|candidate| candidate.order(&last).is_le() || is_spared(candidate));
    }

    /// The token that lies `fraction` of the way through the probabilities at this temperature.
    pub fn draw(&self, temperature: f32, fraction: f64) -> u32 {
        if temperature == 0.0 {
            return self.best().token;
        }
        let best = self.best().logit;
        let weight =
            |candidate: &Candidate| f64::from(((candidate.logit - best) / temperature).exp());
        let mut remaining = fraction * self.list.iter().map(weight).sum::<f64>();
        let drawn = self.list.iter().find(|candidate| {
            remaining -= weight(candidate);
            remaining < 0.0
        });
        drawn.map_or_else(|| self.best().token, |candidate| candidate.token)
    }

    pub fn best(&self) -> Candidate {
        self.list.iter().copied().min_by(Candidate::order).expect("every filter keeps a token")
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Up to `count` candidates, likeliest first.
    pub fn ranked(&mut self, count: usize) -> &[Candidate] {
        self.shuffled.clone_from(&self.list);
        if count < self.len() {
            self.shuffled.select_nth_unstable_by(count, Candidate::order);
            self.shuffled.truncate(count);
        }
        self.shuffled.sort_unstable_by(Candidate::order);
        &self.shuffled
    }

    /// The negative natural logarithm of each candidate's probability, in order of id.
    pub fn surprises(&self) -> impl Iterator<Item = f64> {
        let best = f64::from(self.best().logit);
        let gaps = self.list.iter().map(move |candidate| best - f64::from(candidate.logit));
        let total = gaps.clone().map(|gap| (-gap).exp()).sum::<f64>().ln();
        gaps.map(move |gap| gap + total)
    }

    pub fn surprise_of(&self, token: u32) -> f64 {
        let found = self.surprises().zip(&self.list).find(|(_, it)| it.token == token);
        found.map_or(f64::INFINITY, |(surprise, _)| surprise)
    }

    /// In nats.
    pub fn entropy(&self) -> f64 {
        self.surprises().map(|surprise| surprise * (-surprise).exp()).sum()
    }

    /// Returns the lowest logit that is left.
    fn keep_most(&mut self, most: usize) -> f32 {
        let last = self.nth(most - 1);
        self.list.retain(|candidate| candidate.order(&last).is_le());
        last.logit
    }

    /// The candidate that has `rank` likelier ones before it.
    fn nth(&mut self, rank: usize) -> Candidate {
        self.shuffled.clone_from(&self.list);
        *self.shuffled.select_nth_unstable_by(rank, Candidate::order).1
    }
}
