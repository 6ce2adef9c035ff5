//! How tokens are chosen.

use std::ffi::c_char;
use std::mem;

use siskin_llm::{SamplerOrder, Sampling};

use crate::arguments::{read_texts, update};
use crate::error::{Result, guard, required, siskin_error};
use crate::generate_options::siskin_generate_options;

/// Changes the sampling, unless `change` fails or the new value is out of range.
fn try_set(
    options: Option<&mut siskin_generate_options>,
    change: impl FnOnce(Sampling) -> Result<Sampling>,
) -> Option<Box<siskin_error>> {
    update(options.map(|options| &mut options.sampling), "options", |sampling| {
        let sampling = change(sampling)?;
        sampling.check()?;
        Ok(sampling)
    })
}

fn set(
    options: Option<&mut siskin_generate_options>,
    change: impl FnOnce(Sampling) -> Sampling,
) -> Option<Box<siskin_error>> {
    try_set(options, |sampling| Ok(change(sampling)))
}

/// Divides the logits. 0 always takes the likeliest token. Default 0.8.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_temperature(
    options: Option<&mut siskin_generate_options>,
    temperature: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.temperature(temperature))
}

/// Keeps the `k` likeliest tokens, or all of them for 0. Default 40.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_top_k(
    options: Option<&mut siskin_generate_options>,
    k: usize,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.top_k(k))
}

/// Keeps the fewest tokens whose probabilities add up to `p`, from 0 to 1. Default 0.95.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_top_p(
    options: Option<&mut siskin_generate_options>,
    p: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.top_p(p))
}

/// Keeps the tokens at least `p` times as likely as the likeliest, from 0 to 1. Default 0.05.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_min_p(
    options: Option<&mut siskin_generate_options>,
    p: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.min_p(p))
}

/// How many of the latest tokens the penalties look at, the prompt's included. Default 64.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_repeat_last_n(
    options: Option<&mut siskin_generate_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.repeat_last_n(tokens))
}

/// Divides a recent token's logit, or multiplies it if it is negative. Above 0; default 1.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_repeat_penalty(
    options: Option<&mut siskin_generate_options>,
    penalty: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.repeat_penalty(penalty))
}

/// Is taken from a recent token's logit once. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_presence_penalty(
    options: Option<&mut siskin_generate_options>,
    penalty: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.presence_penalty(penalty))
}

/// Is taken from a recent token's logit for each time that it occurs. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_frequency_penalty(
    options: Option<&mut siskin_generate_options>,
    penalty: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.frequency_penalty(penalty))
}

/// Fixes the random numbers. Default random.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_seed(
    options: Option<&mut siskin_generate_options>,
    seed: u64,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.seed(seed))
}

/// Adds to a token's logit. Negative infinity rules the token out. Call it for each token.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_logit_bias(
    options: Option<&mut siskin_generate_options>,
    token: u32,
    bias: f32,
) -> Option<Box<siskin_error>> {
    // Copying and checking all the biases for each new one would take quadratic time.
    guard(|| {
        let sampling = &mut required(options, "options")?.sampling;
        Sampling::default().logit_bias(token, bias).check()?;
        *sampling = mem::take(sampling).logit_bias(token, bias);
        Ok(())
    })
}

/// Keeps the tokens whose logits are within `n` standard deviations of the highest. 0 or less is
/// off, which is the default.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_top_n_sigma(
    options: Option<&mut siskin_generate_options>,
    n: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.top_n_sigma(n))
}

/// Keeps the tokens whose surprise is nearest to the entropy, until they hold more than `p`, from 0
/// to 1. Default 1.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_typical_p(
    options: Option<&mut siskin_generate_options>,
    p: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.typical_p(p))
}

/// The fewest tokens that typical sampling, top-p, min-p and XTC may leave. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_min_keep(
    options: Option<&mut siskin_generate_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.min_keep(tokens))
}

/// The chance, at each token, that XTC acts. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_xtc_probability(
    options: Option<&mut siskin_generate_options>,
    probability: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.xtc_probability(probability))
}

/// Of the tokens at least this probable, XTC leaves only the least likely. Default 0.1.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_xtc_threshold(
    options: Option<&mut siskin_generate_options>,
    threshold: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.xtc_threshold(threshold))
}

/// Lets the temperature move this far either way, rising with the entropy. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_dynatemp_range(
    options: Option<&mut siskin_generate_options>,
    range: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.dynatemp_range(range))
}

/// The power of the entropy that a dynamic temperature follows. Default 1.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_dynatemp_exponent(
    options: Option<&mut siskin_generate_options>,
    exponent: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.dynatemp_exponent(exponent))
}

/// Turns on DRY: a token that would extend a repeat of n tokens loses multiplier * base ^ (n -
/// allowed length) from its logit. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_dry_multiplier(
    options: Option<&mut siskin_generate_options>,
    multiplier: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.dry_multiplier(multiplier))
}

/// How fast DRY's penalty grows with the length of a repeat. 1 or more; default 1.75.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_dry_base(
    options: Option<&mut siskin_generate_options>,
    base: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.dry_base(base))
}

/// The longest sequence that DRY lets the model repeat freely. Default 2.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_dry_allowed_length(
    options: Option<&mut siskin_generate_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.dry_allowed_length(tokens))
}

/// How many of the latest tokens DRY looks at, the prompt's included. Default 64.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_dry_penalty_last_n(
    options: Option<&mut siskin_generate_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.dry_penalty_last_n(tokens))
}

/// The texts that a repeat does not reach across, for DRY. Default a newline, `:`, `"` and `*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_generate_options_set_dry_sequence_breakers(
    options: Option<&mut siskin_generate_options>,
    texts: *const *const c_char,
    lengths: *const usize,
    count: usize,
) -> Option<Box<siskin_error>> {
    try_set(options, |sampling| {
        // SAFETY: there are that many texts.
        Ok(sampling.dry_sequence_breakers(unsafe { read_texts(texts, lengths, count, "texts") }?))
    })
}

/// Uses Mirostat 1 or 2 in place of the filters. Default 0, for off.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_mirostat(
    options: Option<&mut siskin_generate_options>,
    version: u8,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.mirostat(version))
}

/// The surprise of a token that Mirostat aims at, in bits. Default 5.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_mirostat_tau(
    options: Option<&mut siskin_generate_options>,
    bits: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.mirostat_tau(bits))
}

/// Mirostat's learning rate. Default 0.1.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_mirostat_eta(
    options: Option<&mut siskin_generate_options>,
    rate: f32,
) -> Option<Box<siskin_error>> {
    set(options, |sampling| sampling.mirostat_eta(rate))
}

/// Runs only these samplers, in this order. The default is "penalties", "dry", "top_n_sigma",
/// "top_k", "typ_p", "top_p", "min_p", "xtc" and "temperature".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_generate_options_set_samplers(
    options: Option<&mut siskin_generate_options>,
    names: *const *const c_char,
    count: usize,
) -> Option<Box<siskin_error>> {
    try_set(options, |sampling| {
        // SAFETY: there are that many names, which end in NUL.
        let names = unsafe { read_texts(names, std::ptr::null(), count, "names") }?;
        Ok(sampling.samplers(SamplerOrder::from_names(names)?))
    })
}
