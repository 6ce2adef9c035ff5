//! How fast an answer came.

use std::time::Duration;

use serde_json::{Value, json};
use siskin_llm::Usage;

/// The prefill rate: tokens a second, for the part of the prompt that had to be read.
pub fn prompt_rate(usage: Usage) -> Option<f64> {
    rate(tokens_read(usage), usage.prompt_time())
}

/// The decode rate: tokens a second, leaving out the first, which the prefill gives.
pub fn generation_rate(usage: Usage) -> Option<f64> {
    rate(usage.generated_tokens().saturating_sub(1), usage.generation_time())
}

pub fn tokens_read(usage: Usage) -> usize {
    usage.prompt_tokens() - usage.cached_tokens()
}

/// The words that follow a count of tokens in a summary.
pub fn at(rate: Option<f64>) -> String {
    rate.map(|rate| format!(" at {rate:.1}/s")).unwrap_or_default()
}

/// In llama.cpp's form.
pub fn to_json(usage: Usage) -> Value {
    json!({
        "prompt_n": tokens_read(usage),
        "prompt_ms": milliseconds(usage.prompt_time()),
        "prompt_per_second": prompt_rate(usage),
        "predicted_n": usage.generated_tokens(),
        "predicted_ms": milliseconds(usage.generation_time()),
        "predicted_per_second": generation_rate(usage),
        "draft_n": usage.drafted_tokens(),
        "draft_n_accepted": usage.accepted_tokens(),
    })
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn rate(tokens: usize, time: Duration) -> Option<f64> {
    (tokens > 0 && !time.is_zero()).then(|| tokens as f64 / time.as_secs_f64())
}
