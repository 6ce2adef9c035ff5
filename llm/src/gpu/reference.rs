//! Tells a GPU's rounding from a wrong kernel.
//!
//! Rounding activations to eight bits moves one model's logits by a hundredth of their spread, and
//! another's by a fifth. So the CPU also runs a nudged copy of the network, which rounds differently,
//! and the GPU may be a few times as far from the CPU as that is.

use crate::network::are_finite;

/// The tokens and the rows of logits of each pass that is compared. A prompt that ends inside a
/// tile, a few tokens and a single one each have kernels of their own.
pub(super) const PASSES: [(usize, usize); 5] = [(37, 7), (5, 5), (1, 1), (1, 1), (1, 1)];

pub(crate) const NAN_LOGITS: &str = "its logits were NaN or infinite";

const TIMES_THE_NOISE: f32 = 4.0;

/// The bounds on what most rows may differ by. Zeros differ by 1, and unrelated logits by more.
const LEAST_LIMIT: f32 = 0.1;
const GREATEST_LIMIT: f32 = 0.8;

/// A single row may differ by this many times more.
const ODD_ROW: f32 = 4.0;

/// The CPU's logits, and how far others may be from them.
pub(super) struct Reference {
    logits: Vec<f32>,
    width: usize,
    limit: f32,
    /// Rounding can send a token to another expert, which excuses any single row.
    has_experts: bool,
}

impl Reference {
    /// There is none if the logits are not finite.
    pub fn new(logits: Vec<f32>, nudged: &[f32], width: usize, has_experts: bool) -> Option<Self> {
        let mut reference = Self { logits, width, limit: 0.0, has_experts };
        let errors = reference.errors(nudged);
        let noise = errors.iter().sum::<f32>() / errors.len().max(1) as f32;
        reference.limit = (TIMES_THE_NOISE * noise).clamp(LEAST_LIMIT, GREATEST_LIMIT);
        (are_finite(&reference.logits) && are_finite(nudged)).then_some(reference)
    }

    /// What is wrong with a GPU's logits, if anything is.
    pub fn fault_in(&self, found: &[f32]) -> Option<String> {
        if !are_finite(found) {
            return Some(NAN_LOGITS.into());
        }
        let errors = self.errors(found);
        let (prompt, rest) = errors.split_at(PASSES[0].1.min(errors.len()));
        let (few, single) = rest.split_at(PASSES[1].1.min(rest.len()));
        let is_wrong = |errors: &[f32]| {
            let above = |limit| errors.iter().filter(|&&error| error > limit).count();
            2 * above(self.limit) > errors.len()
                || !self.has_experts && above(ODD_ROW * self.limit) > 0
        };
        let kinds = [("a prompt", prompt), ("a few tokens", few), ("one token", single)];
        let (kind, _) = kinds.into_iter().find(|(_, errors)| is_wrong(errors))?;
        Some(format!("its logits for {kind} differed from the CPU's"))
    }

    /// Each row's distance as a share of its spread. A shift of a whole row changes no token's
    /// probability, so it does not count.
    fn errors(&self, found: &[f32]) -> Vec<f32> {
        let error = |(found, expected): (&[f32], &[f32])| {
            let gaps = Vec::from_iter(found.iter().zip(expected).map(|(a, b)| a - b));
            (variance(&gaps) / variance(expected).max(1e-6)).sqrt() as f32
        };
        found.chunks(self.width).zip(self.logits.chunks(self.width)).map(error).collect()
    }
}

fn variance(values: &[f32]) -> f64 {
    let (count, values) = (values.len() as f64, values.iter().copied().map(f64::from));
    let mean = values.clone().sum::<f64>() / count;
    values.map(|value| (value - mean).powi(2)).sum::<f64>() / count
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    /// Logits far from 0, as GPT-2's are, with the spread of some rows scaled.
    fn logits(rows: Range<usize>, factor: f32) -> Vec<f32> {
        let factor = |index: usize| if rows.contains(&(index / 8)) { factor } else { 1.0 };
        (0..15 * 8).map(|index| (index as f32).sin() * factor(index) - 100.0).collect()
    }

    fn fault(noise: f32, has_experts: bool, found: &[f32]) -> String {
        let reference =
            Reference::new(logits(0..0, 1.0), &logits(0..15, 1.0 + noise), 8, has_experts);
        reference.unwrap().fault_in(found).unwrap_or_default()
    }

    #[test]
    fn rounding_passes_and_a_wrong_kernel_does_not() {
        let shifted = Vec::from_iter(logits(0..15, 1.05).iter().map(|logit| logit + 3.0));
        assert_eq!(fault(0.0, false, &shifted), "");
        assert_eq!(fault(0.0, true, &logits(3..4, 0.0)), "");
        assert!(fault(0.0, false, &logits(3..4, 0.0)).contains("a prompt"));
        assert!(fault(0.0, true, &logits(7..12, 1.3)).contains("a few tokens"));
        assert!(fault(0.0, true, &logits(12..15, 1.3)).contains("one token"));
        assert!(fault(0.0, true, &logits(14..15, f32::NAN)).contains("NaN"));
    }

    #[test]
    fn a_noisy_model_is_allowed_more_but_never_zeros() {
        assert_eq!(fault(0.1, false, &logits(0..15, 1.3)), "");
        assert!(fault(0.5, false, &logits(0..15, 0.0)).contains("a prompt"));
    }
}
