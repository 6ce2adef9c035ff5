//! How tokens are chosen.

use std::collections::BTreeMap;

use anyhow::Result;
use siskin_llm::{SamplerOrder, Sampling};

use super::OrNone;
use crate::builder::set;

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling (a file's own defaults come before these)")]
pub struct SamplingOptions {
    /// Temperature; 0 always takes the likeliest token [default: 0.8]
    #[arg(long, alias = "temperature", value_name = "T")]
    temp: Option<f32>,

    /// Keep the K likeliest tokens; 0 keeps all [default: 40]
    #[arg(long, value_name = "K")]
    top_k: Option<OrNone<usize>>,

    /// Keep the fewest tokens whose probabilities add up to P [default: 0.95]
    #[arg(long, value_name = "P")]
    top_p: Option<f32>,

    /// Keep the tokens at least P times as likely as the likeliest [default: 0.05]
    #[arg(long, value_name = "P")]
    min_p: Option<f32>,

    /// How many of the latest tokens the penalties look at; -1 is all [default: 64]
    #[arg(long, value_name = "N")]
    repeat_last_n: Option<OrNone<usize>>,

    /// Scale down the logits of recent tokens by this [default: 1]
    #[arg(long, value_name = "X")]
    repeat_penalty: Option<f32>,

    /// Take this from the logits of recent tokens [default: 0]
    #[arg(long, value_name = "X")]
    presence_penalty: Option<f32>,

    /// Take this from the logits of recent tokens, for each time they occur [default: 0]
    #[arg(long, value_name = "X")]
    frequency_penalty: Option<f32>,

    /// Keep the tokens within N standard deviations of the highest logit; -1 is off [default: -1]
    #[arg(long, alias = "top-nsigma", value_name = "N")]
    top_n_sigma: Option<f32>,

    /// Keep the most typical tokens, up to a probability of P; 1 is off [default: 1]
    #[arg(long, alias = "typical-p", value_name = "P")]
    typical: Option<f32>,

    /// The chance at each token that XTC excludes the top choices [default: 0]
    #[arg(long, value_name = "P")]
    xtc_probability: Option<f32>,

    /// Of the tokens this probable, XTC leaves only the least likely [default: 0.1]
    #[arg(long, value_name = "P")]
    xtc_threshold: Option<f32>,

    /// Let the temperature move this far either way, rising with the entropy [default: 0]
    #[arg(long, value_name = "X")]
    dynatemp_range: Option<f32>,

    /// The power of the entropy that the temperature follows [default: 1]
    #[arg(long, value_name = "X")]
    dynatemp_exp: Option<f32>,

    /// DRY's penalty on a token that would extend a repeat; 0 is off [default: 0]
    #[arg(long, value_name = "X")]
    dry_multiplier: Option<f32>,

    /// How much DRY's penalty grows with each further token of a repeat [default: 1.75]
    #[arg(long, value_name = "X")]
    dry_base: Option<f32>,

    /// The longest sequence that DRY lets the model repeat freely [default: 2]
    #[arg(long, value_name = "N")]
    dry_allowed_length: Option<usize>,

    /// How many of the latest tokens DRY looks at; -1 is all [default: 64]
    #[arg(long, value_name = "N")]
    dry_penalty_last_n: Option<OrNone<usize>>,

    /// A text that ends a repeat for DRY, or none; give it once for each [default: \n : " *]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    dry_sequence_breaker: Vec<String>,

    /// Use Mirostat 1 or 2 in place of the filters; 0 is off [default: 0]
    #[arg(long, value_name = "N")]
    mirostat: Option<u8>,

    /// The surprise that Mirostat aims at (tau), in bits [default: 5]
    #[arg(long, value_name = "X")]
    mirostat_ent: Option<f32>,

    /// Mirostat's learning rate (eta) [default: 0.1]
    #[arg(long, value_name = "X")]
    mirostat_lr: Option<f32>,

    /// The samplers to run, in order
    /// [default: penalties;dry;top_n_sigma;top_k;typ_p;top_p;min_p;xtc;temperature]
    #[arg(long, value_name = "NAME;...", value_parser = parse_names)]
    samplers: Option<SamplerOrder>,

    /// The same, with a letter for each [default: edskypmxt]
    #[arg(long, alias = "sampling-seq", value_name = "LETTERS", conflicts_with = "samplers")]
    #[arg(value_parser = SamplerOrder::from_letters)]
    sampler_seq: Option<SamplerOrder>,

    /// Add to a token's logit, as in 15043+1 or 15043-inf; give it once for each
    #[arg(short, long, value_name = "TOKEN+BIAS", value_parser = parse_bias)]
    logit_bias: Vec<(u32, f32)>,

    /// Seed the random numbers [default: random]
    #[arg(short, long, value_name = "N")]
    seed: Option<OrNone<u64>>,
}

impl SamplingOptions {
    pub fn sampling(&self) -> Result<Sampling> {
        let count = |given: Option<OrNone<usize>>| given.map(|OrNone(it)| it.unwrap_or(usize::MAX));
        let order = self.samplers.clone().or_else(|| self.sampler_seq.clone());
        let mut sampling = Sampling::new();
        sampling = set(sampling, Sampling::temperature, self.temp);
        sampling = set(sampling, Sampling::top_k, count(self.top_k));
        sampling = set(sampling, Sampling::top_p, self.top_p);
        sampling = set(sampling, Sampling::min_p, self.min_p);
        sampling = set(sampling, Sampling::repeat_last_n, count(self.repeat_last_n));
        sampling = set(sampling, Sampling::repeat_penalty, self.repeat_penalty);
        sampling = set(sampling, Sampling::presence_penalty, self.presence_penalty);
        sampling = set(sampling, Sampling::frequency_penalty, self.frequency_penalty);
        sampling = set(sampling, Sampling::top_n_sigma, self.top_n_sigma);
        sampling = set(sampling, Sampling::typical_p, self.typical);
        sampling = set(sampling, Sampling::xtc_probability, self.xtc_probability);
        sampling = set(sampling, Sampling::xtc_threshold, self.xtc_threshold);
        sampling = set(sampling, Sampling::dynatemp_range, self.dynatemp_range);
        sampling = set(sampling, Sampling::dynatemp_exponent, self.dynatemp_exp);
        sampling = set(sampling, Sampling::dry_multiplier, self.dry_multiplier);
        sampling = set(sampling, Sampling::dry_base, self.dry_base);
        sampling = set(sampling, Sampling::dry_allowed_length, self.dry_allowed_length);
        sampling = set(sampling, Sampling::dry_penalty_last_n, count(self.dry_penalty_last_n));
        sampling = set(sampling, Sampling::dry_sequence_breakers, self.breakers());
        sampling = set(sampling, Sampling::mirostat, self.mirostat);
        sampling = set(sampling, Sampling::mirostat_tau, self.mirostat_ent);
        sampling = set(sampling, Sampling::mirostat_eta, self.mirostat_lr);
        sampling = set(sampling, Sampling::samplers, order);
        sampling = set(sampling, Sampling::seed, self.seed.and_then(|OrNone(seed)| seed));
        let mut biases = BTreeMap::new();
        for &(token, bias) in &self.logit_bias {
            *biases.entry(token).or_default() += bias;
        }
        sampling =
            biases.into_iter().fold(sampling, |it, (token, bias)| it.logit_bias(token, bias));
        sampling.check()?;
        Ok(sampling)
    }

    /// Any that are given replace the defaults, and `none` drops those before it.
    fn breakers(&self) -> Option<Vec<String>> {
        let given = Some(&self.dry_sequence_breaker).filter(|given| !given.is_empty())?;
        let kept = given.rsplit(|text| text == "none").next()?;
        Some(kept.iter().map(|text| unescape(text)).collect())
    }
}

fn parse_names(names: &str) -> siskin_llm::Result<SamplerOrder> {
    SamplerOrder::from_names(names.split(';'))
}

fn parse_bias(text: &str) -> Result<(u32, f32), &'static str> {
    let parts = text.find(['+', '-']).map(|sign| text.split_at(sign));
    let parsed = parts.and_then(|(token, bias)| token.parse().ok().zip(bias.parse().ok()));
    parsed.ok_or("expected a token and a bias with its sign, such as 15043+1")
}

/// Reads the escapes that a shell passes on, such as `\n`.
fn unescape(text: &str) -> String {
    let escapes = [(r"\n", "\n"), (r"\r", "\r"), (r"\t", "\t"), (r"\'", "'"), (r#"\""#, "\"")];
    let plain = |part: &str| escapes.iter().fold(part.to_owned(), |it, (a, b)| it.replace(a, b));
    Vec::from_iter(text.split(r"\\").map(plain)).join(r"\")
}
