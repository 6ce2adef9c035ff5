//! The penalties on tokens that have occurred lately.

use std::collections::BTreeMap;

#[derive(Debug, Clone)]
pub(super) struct Penalties {
    pub last_n: usize,
    pub repeat: f32,
    pub presence: f32,
    pub frequency: f32,
}

/// Divides a logit, or multiplies it if it is negative, and then lowers it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Penalty {
    pub divisor: f32,
    pub amount: f32,
}

impl Penalties {
    pub fn is_on(&self) -> bool {
        (self.repeat, self.presence, self.frequency) != (1.0, 0.0, 0.0)
    }

    pub fn after(&self, history: &[u32]) -> Vec<(u32, Penalty)> {
        let mut counts = BTreeMap::<u32, f32>::new();
        for &token in history.iter().rev().take(self.last_n) {
            *counts.entry(token).or_default() += 1.0;
        }
        let penalty = |count| Penalty {
            divisor: self.repeat,
            amount: count * self.frequency + self.presence,
        };
        counts.into_iter().map(|(token, count)| (token, penalty(count))).collect()
    }
}

impl Penalty {
    /// A finite logit stays finite, and a token that is ruled out stays so.
    pub fn apply(self, logit: f32) -> f32 {
        if !logit.is_finite() {
            return logit;
        }
        let finite = |number: f32| number.clamp(f32::MIN, f32::MAX);
        let scaled = if logit > 0.0 { logit / self.divisor } else { logit * self.divisor };
        finite(finite(scaled) - self.amount)
    }
}
