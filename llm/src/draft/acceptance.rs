//! The acceptance rate of drafted tokens, and the length of draft that it justifies.

use std::collections::VecDeque;
use std::iter;

use super::cost::Cost;
use crate::Model;

/// The acceptance rate that is assumed of a network at first. It drifts back to this while nothing
/// is drafted.
const INITIAL_ACCEPTANCE: f32 = 0.85;

/// The chance that a drafted token is accepted, as a moving average of about the last 16.
#[derive(Clone, Copy, Debug)]
pub(super) struct AcceptanceRate(pub f32);

impl AcceptanceRate {
    pub fn record(&mut self, was_right: bool) {
        self.0 += (f32::from(was_right) - self.0) / 16.0;
    }
}

/// Decides how many tokens a network should guess, each of which takes it a pass.
pub(super) struct DraftLength {
    /// The time of such a pass, as a share of the target's.
    pass_cost: f32,
    row_cost: f32,
    chance: AcceptanceRate,
    /// The latest guesses, until they are known to be right or wrong.
    unchecked: VecDeque<u32>,
}

impl DraftLength {
    /// For a network whose pass reads so many bytes of weights.
    pub fn new(target: &Model, bytes: u64, row_cost: f32) -> Self {
        let pass_cost = bytes as f32 / target.info().weight_bytes().max(1) as f32;
        let (chance, unchecked) = (AcceptanceRate(INITIAL_ACCEPTANCE), VecDeque::new());
        Self { pass_cost, row_cost, chance, unchecked }
    }

    pub fn could_pay(&self) -> bool {
        self.row_cost + self.pass_cost < INITIAL_ACCEPTANCE
    }

    /// Up to `most`. Each guess costs a pass on top of its row's `cost`.
    pub fn choose(&mut self, most: usize, cost: Cost) -> usize {
        let cost = Cost { guess: cost.row * self.pass_cost / self.row_cost, ..cost };
        let count = cost.worthwhile(iter::repeat_n(self.chance.0, most));
        if count == 0 {
            self.chance.0 += (INITIAL_ACCEPTANCE - self.chance.0) / 128.0;
        }
        count
    }

    pub fn expect(&mut self, guesses: &[u32]) {
        self.unchecked = guesses.iter().copied().collect();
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
