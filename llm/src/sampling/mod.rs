//! Choosing the next token from logits.

mod candidates;
mod logprob;
mod random;
mod sampler;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use siskin_ggml::Gguf;

pub use self::logprob::Logprob;
pub(crate) use self::sampler::Sampler;
use crate::{Error, Result};

/// How tokens are chosen. The steps are llama.cpp's, in its order: biases, penalties, top-k, top-p,
/// min-p, temperature, and a random draw.
///
/// A value that is not set comes from the model's `general.sampling.*` keys, or else is the default
/// given here. A value out of range is an error when generation starts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sampling {
    temperature: Option<f32>,
    top_k: Option<usize>,
    top_p: Option<f32>,
    min_p: Option<f32>,
    repeat_last_n: Option<usize>,
    repeat_penalty: Option<f32>,
    presence_penalty: Option<f32>,
    frequency_penalty: Option<f32>,
    biases: BTreeMap<u32, f32>,
    seed: Option<u64>,
}

impl Sampling {
    /// Leaves every value to the model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Divides the logits that are left. 0 always takes the likeliest token. Default 0.8.
    #[must_use]
    pub fn temperature(self, temperature: f32) -> Self {
        Self { temperature: Some(temperature), ..self }
    }

    /// Keeps the `k` likeliest tokens, or all of them for 0. Default 40.
    #[must_use]
    pub fn top_k(self, k: usize) -> Self {
        Self { top_k: Some(k), ..self }
    }

    /// Keeps the fewest tokens whose probabilities add up to `p`, from 0 to 1. Default 0.95.
    #[must_use]
    pub fn top_p(self, p: f32) -> Self {
        Self { top_p: Some(p), ..self }
    }

    /// Keeps the tokens at least `p` times as likely as the likeliest, from 0 to 1. Default 0.05.
    #[must_use]
    pub fn min_p(self, p: f32) -> Self {
        Self { min_p: Some(p), ..self }
    }

    /// How many of the latest tokens the penalties look at, the prompt's included. Default 64.
    #[must_use]
    pub fn repeat_last_n(self, tokens: usize) -> Self {
        Self { repeat_last_n: Some(tokens), ..self }
    }

    /// Divides a recent token's logit, or multiplies it if it is negative. Above 0; default 1.
    #[must_use]
    pub fn repeat_penalty(self, penalty: f32) -> Self {
        Self { repeat_penalty: Some(penalty), ..self }
    }

    /// Is taken from a recent token's logit once. Default 0.
    #[must_use]
    pub fn presence_penalty(self, penalty: f32) -> Self {
        Self { presence_penalty: Some(penalty), ..self }
    }

    /// Is taken from a recent token's logit for each time that it occurs. Default 0.
    #[must_use]
    pub fn frequency_penalty(self, penalty: f32) -> Self {
        Self { frequency_penalty: Some(penalty), ..self }
    }

    /// Adds `bias` to a token's logit. Negative infinity rules the token out. Call it for each token.
    #[must_use]
    pub fn logit_bias(mut self, token: u32, bias: f32) -> Self {
        self.biases.insert(token, bias);
        self
    }

    /// Fixes the random numbers, which are the same for a seed in every version. Default random.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Refuses values that are out of range, for a caller who wants to know before generating.
    pub fn check(&self) -> Result<()> {
        let within = |name: &str, value: Option<f32>, range: RangeInclusive<f32>, wanted: &str| {
            let Some(value) = value.filter(|value| !range.contains(value)) else { return Ok(()) };
            let message = format!("{name} must be {wanted}, not {value}");
            Err(Error::invalid_input(message))
        };
        for &bias in self.biases.values() {
            within("a logit bias", Some(bias), f32::NEG_INFINITY..=f32::MAX, "below infinity")?;
        }
        within("the temperature", self.temperature, 0.0..=f32::MAX, "0 or more")?;
        within("top-p", self.top_p, 0.0..=1.0, "from 0 to 1")?;
        within("min-p", self.min_p, 0.0..=1.0, "from 0 to 1")?;
        within("the repeat penalty", self.repeat_penalty, f32::MIN_POSITIVE..=f32::MAX, "above 0")?;
        within("the presence penalty", self.presence_penalty, f32::MIN..=f32::MAX, "finite")?;
        within("the frequency penalty", self.frequency_penalty, f32::MIN..=f32::MAX, "finite")
    }

    pub(crate) fn biased_tokens(&self) -> Vec<u32> {
        self.biases.keys().copied().collect()
    }

    /// What a file recommends. Advice that cannot be followed does not keep a model from running.
    pub(crate) fn from_gguf(file: &Gguf) -> Self {
        Self::read(file).unwrap_or_else(|error| {
            log::warn!("ignoring the file's sampling defaults: {error}");
            Self::new()
        })
    }

    fn read(file: &Gguf) -> Result<Self> {
        let number = |name| file.get_opt::<f32>(&format!("general.sampling.{name}"));
        // A negative count means no limit.
        let count = |name| -> Result<Option<usize>> {
            let count = file.get_opt::<i64>(&format!("general.sampling.{name}"))?;
            Ok(count.map(|count| usize::try_from(count).unwrap_or(usize::MAX)))
        };
        let sampling = Self {
            temperature: number("temp")?,
            top_k: count("top_k")?,
            top_p: number("top_p")?,
            min_p: number("min_p")?,
            repeat_last_n: count("penalty_last_n")?,
            repeat_penalty: number("penalty_repeat")?,
            ..Self::new()
        };
        sampling.check()?;
        Ok(sampling)
    }
}
