//! How tokens are chosen.

use anyhow::Result;
use siskin_llm::Sampling;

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
    top_k: Option<usize>,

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

    /// Seed the random numbers [default: random]
    #[arg(short, long, value_name = "N")]
    seed: Option<OrNone<u64>>,
}

impl SamplingOptions {
    pub fn sampling(&self) -> Result<Sampling> {
        let last_n = self.repeat_last_n.map(|OrNone(tokens)| tokens.unwrap_or(usize::MAX));
        let mut sampling = Sampling::new();
        sampling = set(sampling, Sampling::temperature, self.temp);
        sampling = set(sampling, Sampling::top_k, self.top_k);
        sampling = set(sampling, Sampling::top_p, self.top_p);
        sampling = set(sampling, Sampling::min_p, self.min_p);
        sampling = set(sampling, Sampling::repeat_last_n, last_n);
        sampling = set(sampling, Sampling::repeat_penalty, self.repeat_penalty);
        sampling = set(sampling, Sampling::presence_penalty, self.presence_penalty);
        sampling = set(sampling, Sampling::frequency_penalty, self.frequency_penalty);
        sampling = set(sampling, Sampling::seed, self.seed.and_then(|OrNone(seed)| seed));
        sampling.check()?;
        Ok(sampling)
    }
}
