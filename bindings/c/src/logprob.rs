//! The probabilities of tokens.

use siskin_llm::Logprob;

/// A token and its probability, which is the model's own, before any step of sampling.
pub struct siskin_logprob {
    token: u32,
    value: f32,
    alternatives: Vec<siskin_logprob>,
}

impl From<&Logprob> for siskin_logprob {
    fn from(logprob: &Logprob) -> Self {
        let alternatives = logprob.alternatives().iter().map(Into::into).collect();
        Self { token: logprob.token(), value: logprob.value(), alternatives }
    }
}

/// The token.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_logprob_token(logprob: Option<&siskin_logprob>) -> u32 {
    logprob.map_or(0, |logprob| logprob.token)
}

/// The natural logarithm of its probability.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_logprob_value(logprob: Option<&siskin_logprob>) -> f32 {
    logprob.map_or(0.0, |logprob| logprob.value)
}

/// One of the likeliest tokens in its place, likeliest first.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_logprob_alternative(
    logprob: Option<&siskin_logprob>,
    index: usize,
) -> Option<&siskin_logprob> {
    logprob?.alternatives.get(index)
}
