//! Drafting with a small model.

use std::collections::VecDeque;
use std::iter;

use super::acceptance::AcceptanceRate;
use super::cost::Cost;
use crate::sampling::Sampler;
use crate::{ErrorKind, Model, Result, Session};

/// The acceptance rate that is assumed at first. It drifts back to this while nothing is drafted.
const INITIAL_ACCEPTANCE: f32 = 0.85;

pub(super) struct DraftModel {
    model: Model,
    /// The time of one of its passes, as a share of the target's.
    pass_cost: f32,
    row_cost: f32,
    chance: AcceptanceRate,
    /// The latest guesses, until they are known to be right or wrong.
    unchecked: VecDeque<u32>,
}

impl DraftModel {
    pub fn new(target: &Model, small: &Model, row_cost: f32) -> Self {
        let pass = small.info().weight_bytes() as f32 / target.info().weight_bytes().max(1) as f32;
        let (chance, unchecked) = (AcceptanceRate(INITIAL_ACCEPTANCE), VecDeque::new());
        Self { model: small.clone(), pass_cost: pass, row_cost, chance, unchecked }
    }

    pub fn could_pay(&self) -> bool {
        self.row_cost + self.pass_cost < INITIAL_ACCEPTANCE
    }

    /// Up to `most` tokens. Each costs a pass of the small model on top of its row's `cost`.
    pub fn guess(&mut self, session: &mut Session, most: usize, cost: Cost) -> Result<Vec<u32>> {
        let cost = Cost { guess: cost.row * self.pass_cost / self.row_cost, ..cost };
        let room = self.model.token_limit().saturating_sub(session.tokens().len());
        let count = cost.worthwhile(iter::repeat_n(self.chance.0, most.min(room)));
        if count == 0 {
            self.chance.0 += (INITIAL_ACCEPTANCE - self.chance.0) / 128.0;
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
        self.unchecked = guesses.iter().copied().collect();
        Ok(guesses)
    }

    pub fn observe(&mut self, token: u32) {
        if let Some(guess) = self.unchecked.pop_front() {
            self.chance.record(guess == token);
            if guess != token {
                self.unchecked.clear();
            }
        }
    }
}
