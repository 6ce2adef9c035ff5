//! The sampler, which chooses the next token from logits, and its settings.

mod candidates;
mod chain;
mod dry;
mod file;
mod logprob;
mod mirostat;
mod order;
mod penalties;
mod random;
mod sampler;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub use self::logprob::Logprob;
pub use self::order::SamplerOrder;
pub(crate) use self::sampler::Sampler;
use crate::{Error, Result};

/// How tokens are chosen. The steps are llama.cpp's, in its order: biases, penalties, DRY,
/// top-n-sigma, top-k, typical, top-p, min-p, XTC, temperature, and a random draw.
///
/// A value that is not set comes from the model's `general.sampling.*` keys, or else is the default
/// given here. A value out of range is an error when generation starts.
#[derive(Debug, Clone, Default, PartialEq)]
#[doc(alias = "sampler")]
pub struct Sampling {
    temperature: Option<f32>,
    top_k: Option<usize>,
    top_p: Option<f32>,
    min_p: Option<f32>,
    repeat_last_n: Option<usize>,
    repeat_penalty: Option<f32>,
    presence_penalty: Option<f32>,
    frequency_penalty: Option<f32>,
    top_n_sigma: Option<f32>,
    typical_p: Option<f32>,
    min_keep: Option<usize>,
    xtc_probability: Option<f32>,
    xtc_threshold: Option<f32>,
    dynatemp_range: Option<f32>,
    dynatemp_exponent: Option<f32>,
    dry_multiplier: Option<f32>,
    dry_base: Option<f32>,
    dry_allowed_length: Option<usize>,
    dry_penalty_last_n: Option<usize>,
    dry_sequence_breakers: Option<Vec<String>>,
    mirostat: Option<u8>,
    mirostat_tau: Option<f32>,
    mirostat_eta: Option<f32>,
    samplers: Option<SamplerOrder>,
    biases: BTreeMap<u32, f32>,
    /// The tokens that a file says are never to be chosen.
    suppressed: Vec<u32>,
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

    /// Keeps the tokens whose logits are within `n` standard deviations of the highest. 0 or less is
    /// off, which is the default.
    #[must_use]
    pub fn top_n_sigma(self, n: f32) -> Self {
        Self { top_n_sigma: Some(n), ..self }
    }

    /// Locally typical sampling: keeps the tokens whose surprise is nearest to the entropy, until
    /// they hold more than `p` of the probability. From 0 to 1; default 1, which is off.
    #[must_use]
    pub fn typical_p(self, p: f32) -> Self {
        Self { typical_p: Some(p), ..self }
    }

    /// The fewest tokens that typical sampling, top-p, min-p and XTC may leave. Default 0.
    #[must_use]
    pub fn min_keep(self, tokens: usize) -> Self {
        Self { min_keep: Some(tokens), ..self }
    }

    /// The chance, at each token, that XTC ("exclude top choices") acts. From 0 to 1; default 0.
    #[must_use]
    pub fn xtc_probability(self, probability: f32) -> Self {
        Self { xtc_probability: Some(probability), ..self }
    }

    /// Of the tokens at least this probable, XTC leaves only the least likely. From 0 to 1; default
    /// 0.1. Above 0.5 it is off.
    #[must_use]
    pub fn xtc_threshold(self, threshold: f32) -> Self {
        Self { xtc_threshold: Some(threshold), ..self }
    }

    /// Lets the temperature move this far either way, rising with the entropy. Default 0.
    #[must_use]
    pub fn dynatemp_range(self, range: f32) -> Self {
        Self { dynatemp_range: Some(range), ..self }
    }

    /// The power of the entropy, as a share of its maximum, that a dynamic temperature follows.
    /// 0 or more; default 1.
    #[must_use]
    pub fn dynatemp_exponent(self, exponent: f32) -> Self {
        Self { dynatemp_exponent: Some(exponent), ..self }
    }

    /// Turns on DRY ("don't repeat yourself"). A token that would extend a repeat of `n` tokens loses
    /// `multiplier * base ^ (n - allowed_length)` from its logit. Default 0, which is off.
    #[must_use]
    pub fn dry_multiplier(self, multiplier: f32) -> Self {
        Self { dry_multiplier: Some(multiplier), ..self }
    }

    /// How fast DRY's penalty grows with the length of a repeat. 1 or more; default 1.75.
    #[must_use]
    pub fn dry_base(self, base: f32) -> Self {
        Self { dry_base: Some(base), ..self }
    }

    /// The longest sequence that DRY lets the model repeat freely. Default 2.
    #[must_use]
    pub fn dry_allowed_length(self, tokens: usize) -> Self {
        Self { dry_allowed_length: Some(tokens), ..self }
    }

    /// How many of the latest tokens DRY looks at, the prompt's included. Default 64.
    #[must_use]
    pub fn dry_penalty_last_n(self, tokens: usize) -> Self {
        Self { dry_penalty_last_n: Some(tokens), ..self }
    }

    /// The texts that a repeat does not reach across, for DRY. Default a newline, `:`, `"` and `*`.
    #[must_use]
    pub fn dry_sequence_breakers(self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let texts = texts.into_iter().map(Into::into).filter(|text| !text.is_empty());
        Self { dry_sequence_breakers: Some(texts.collect()), ..self }
    }

    /// Uses Mirostat 1 or 2, after the temperature and in place of the filters. Default 0, for off.
    #[must_use]
    pub fn mirostat(self, version: u8) -> Self {
        Self { mirostat: Some(version), ..self }
    }

    /// The surprise of a token that Mirostat aims at, in bits. 0 or more; default 5.
    #[must_use]
    pub fn mirostat_tau(self, bits: f32) -> Self {
        Self { mirostat_tau: Some(bits), ..self }
    }

    /// Mirostat's learning rate. 0 or more; default 0.1.
    #[must_use]
    pub fn mirostat_eta(self, rate: f32) -> Self {
        Self { mirostat_eta: Some(rate), ..self }
    }

    /// Which samplers run, and in what order. One that is left out is off, whatever its settings.
    #[must_use]
    pub fn samplers(self, order: SamplerOrder) -> Self {
        Self { samplers: Some(order), ..self }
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

    /// The step is large, so that no answer is that of the next seed, which a caller may try too.
    pub(crate) fn for_choice(&self, index: u64) -> Self {
        let step = index.wrapping_mul(0xD1B5_4A32_D192_ED03);
        Self { seed: self.seed.map(|seed| seed.wrapping_add(step)), ..self.clone() }
    }

    /// The commonest settings as they would apply, by llama.cpp's names. It is for `llm-cli`.
    #[doc(hidden)]
    pub fn settings(&self, defaults: &Self) -> Vec<(&'static str, serde_json::Value)> {
        let it = self.clone().or_file(defaults);
        // Widening 0.8 would give it more digits.
        let number = |value: f32| value.to_string().parse().unwrap_or_default();
        vec![
            ("temperature", number(it.temperature.unwrap_or(chain::TEMPERATURE))),
            ("top_k", it.top_k.unwrap_or(chain::TOP_K).into()),
            ("top_p", number(it.top_p.unwrap_or(chain::TOP_P))),
            ("min_p", number(it.min_p.unwrap_or(chain::MIN_P))),
            ("repeat_penalty", number(it.repeat_penalty.unwrap_or(1.0))),
            ("presence_penalty", number(it.presence_penalty.unwrap_or(0.0))),
            ("frequency_penalty", number(it.frequency_penalty.unwrap_or(0.0))),
            ("seed", it.seed.map_or((-1).into(), Into::into)),
        ]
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
        within("the frequency penalty", self.frequency_penalty, f32::MIN..=f32::MAX, "finite")?;
        within("top-n-sigma", self.top_n_sigma, f32::MIN..=f32::MAX, "finite")?;
        within("typical-p", self.typical_p, 0.0..=1.0, "from 0 to 1")?;
        within("the XTC probability", self.xtc_probability, 0.0..=1.0, "from 0 to 1")?;
        within("the XTC threshold", self.xtc_threshold, 0.0..=1.0, "from 0 to 1")?;
        within("the dynatemp range", self.dynatemp_range, f32::MIN..=f32::MAX, "finite")?;
        within("the dynatemp exponent", self.dynatemp_exponent, 0.0..=f32::MAX, "0 or more")?;
        within("the DRY multiplier", self.dry_multiplier, f32::MIN..=f32::MAX, "finite")?;
        // Clients that leave DRY off may send 0 for all of its settings.
        let dry_base = self.dry_base.filter(|_| self.dry_multiplier.is_some_and(|it| it != 0.0));
        within("the DRY base", dry_base, 1.0..=f32::MAX, "1 or more")?;
        within("mirostat", self.mirostat.map(f32::from), 0.0..=2.0, "0, 1 or 2")?;
        within("mirostat's tau", self.mirostat_tau, 0.0..=f32::MAX, "0 or more")?;
        within("mirostat's eta", self.mirostat_eta, 0.0..=f32::MAX, "0 or more")
    }

    pub(crate) fn biased_tokens(&self) -> Vec<u32> {
        self.biases.keys().copied().collect()
    }
}
