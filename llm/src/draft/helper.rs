//! Guesses from a small model.

use std::collections::VecDeque;

use super::Chance;
use crate::sampling::Sampler;
use crate::{Model, Result, Session};

/// The chance that an answer starts with, and that it drifts back to while no guesses are made.
const HOPE: f32 = 0.85;

pub(super) struct Helper {
    model: Model,
    /// The time of one of its passes, as a share of the target's.
    pass_cost: f32,
    row_cost: f32,
    chance: Chance,
    /// The latest guesses, until they are known to be right or wrong.
    unchecked: VecDeque<u32>,
}

impl Helper {
    pub fn new(target: &Model, small: &Model, row_cost: f32) -> Self {
        let pass = small.info().weight_bytes() as f32 / target.info().weight_bytes().max(1) as f32;
        let (chance, unchecked) = (Chance(HOPE), VecDeque::new());
        Self { model: small.clone(), pass_cost: pass, row_cost, chance, unchecked }
    }

    pub fn could_pay(&self) -> bool {
        self.row_cost + self.pass_cost < HOPE
    }

    /// Up to `most` tokens. Each costs a pass of the small model on top of its row's `cost`.
    pub fn guess(&mut self, session: &mut Session, most: usize, cost: f32) -> Result<Vec<u32>> {
        let cost = cost * (1.0 + self.pass_cost / self.row_cost);
        let room = self.model.context_size().saturating_sub(session.tokens().len());
        let worthwhile = (1..=most.min(room)).take_while(|&n| self.chance.0.powi(n as i32) > cost);
        let count = worthwhile.count();
        if count == 0 {
            self.chance.0 += (HOPE - self.chance.0) / 128.0;
            return Ok(Vec::new());
        }

        // Either model may have rows of padding that the other lacks.
        let known = session.model().vocabulary_size().min(self.model.vocabulary_size());
        let tokens = Vec::from_iter(session.tokens().iter().map(|&id| id.min(known as u32 - 1)));
        let small = session.companion(&self.model);
        small.restart_with(tokens);
        let mut sampler = Sampler::greedy();
        let mut guesses = Vec::new();
        while guesses.len() < count {
            // A long prompt is read a pass at a time, so that other answers are not held up.
            let mut network = self.model.network();
            let logits = network.run([small.segment(self.model.batch_size(), 1)], None)?;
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
