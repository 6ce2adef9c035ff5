//! The tokens that are still in the running, and the filters that thin them out.
//!
//! No filter sorts. Each finds the last token that it keeps by selection, in linear time.
//! Candidates stay in order of id, so a draw does not depend on how a selection shuffles them.

use std::cmp::Ordering;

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
        if self.list.len() > most {
            self.keep_most(most);
        }
        if self.list.is_empty() {
            return Err(Error::invalid_input("every token has been ruled out"));
        }
        Ok(())
    }

    /// Keeps the fewest tokens that hold `top_p` of the probability, and of those the ones that are
    /// at least `min_p` times as likely as the likeliest.
    pub fn keep_likely(&mut self, top_p: f32, min_p: f32) {
        let best = self.best().logit;
        let mass = |part: &[Candidate]| -> f64 {
            part.iter().map(|candidate| f64::from((candidate.logit - best).exp())).sum()
        };
        let wanted = (top_p < 1.0).then(|| f64::from(top_p) * mass(&self.list));
        // Both filters keep a head of the same order, so the cheaper may go first.
        let floor = best + min_p.ln();
        self.list.retain(|candidate| candidate.logit >= floor);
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
        self.keep_through(last);
    }

    /// The token that lies `fraction` of the way through the probabilities at this temperature.
    pub fn draw(&self, temperature: f32, fraction: f64) -> u32 {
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

    /// The tokens, likeliest first.
    pub fn ranked(&mut self) -> impl Iterator<Item = u32> {
        self.shuffled.clone_from(&self.list);
        self.shuffled.sort_unstable_by(Candidate::order);
        self.shuffled.iter().map(|candidate| candidate.token)
    }

    /// Returns the lowest logit that is left.
    fn keep_most(&mut self, most: usize) -> f32 {
        self.shuffled.clone_from(&self.list);
        let last = *self.shuffled.select_nth_unstable_by(most - 1, Candidate::order).1;
        self.keep_through(last);
        last.logit
    }

    fn keep_through(&mut self, last: Candidate) {
        self.list.retain(|candidate| candidate.order(&last).is_le());
    }
}
