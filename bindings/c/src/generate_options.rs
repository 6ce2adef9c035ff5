//! What to generate, and when to stop.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::{GenerateOptions, Sampling};

use crate::arguments::read_text;
use crate::cancel::siskin_cancel;
use crate::error::{Result, create, free, guard, required, siskin_error};
use crate::schema::siskin_schema;

/// Settings for one answer. A sampling value that is not set comes from the model's file, or else
/// is the default given here.
#[derive(Default)]
pub struct siskin_generate_options {
    general: GenerateOptions,
    sampling: Sampling,
}

impl siskin_generate_options {
    pub(crate) fn combined(&self) -> GenerateOptions {
        self.general.clone().sampling(self.sampling.clone())
    }
}

/// Changes the options, unless `change` fails.
fn set(
    options: Option<&mut siskin_generate_options>,
    change: impl FnOnce(GenerateOptions) -> Result<GenerateOptions>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let options = required(options, "options")?;
        options.general = change(options.general.clone())?;
        Ok(())
    })
}

/// Changes the sampling, unless the new value is out of range.
fn set_sampling(
    options: Option<&mut siskin_generate_options>,
    change: impl FnOnce(Sampling) -> Sampling,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let options = required(options, "options")?;
        let sampling = change(options.sampling.clone());
        sampling.check()?;
        options.sampling = sampling;
        Ok(())
    })
}

/// Makes options for the model's own sampling, until it ends its answer or the context is full.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_new(
    out: Option<&mut MaybeUninit<*mut siskin_generate_options>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_generate_options::default()))
}

/// Stops after this many tokens. With 0, the prompt is only read, ready for a later answer.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_max_tokens(
    options: Option<&mut siskin_generate_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.max_tokens(tokens)))
}

/// Adds a string that ends the answer, and is left out of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_generate_options_add_stop(
    options: Option<&mut siskin_generate_options>,
    text: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: the text has that length.
    set(options, |general| Ok(general.stop(unsafe { read_text(text, length, "text") }?)))
}

/// Holds the answer to a schema. It is whole, valid JSON if it ends with SISKIN_FINISH_END_TOKEN.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_schema(
    options: Option<&mut siskin_generate_options>,
    schema: Option<&siskin_schema>,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.json_schema(&required(schema, "schema")?.0)))
}

/// Moves the model's thinking out of the text, into siskin_piece_reasoning.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_split_reasoning(
    options: Option<&mut siskin_generate_options>,
    split: bool,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.split_reasoning(split)))
}

/// A flag that ends the answer with SISKIN_FINISH_CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_cancel(
    options: Option<&mut siskin_generate_options>,
    cancel: Option<&siskin_cancel>,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.cancel(&required(cancel, "cancel")?.0)))
}

/// Divides the logits. 0 always takes the likeliest token. Default 0.8.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_temperature(
    options: Option<&mut siskin_generate_options>,
    temperature: f32,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.temperature(temperature))
}

/// Keeps the `k` likeliest tokens, or all of them for 0. Default 40.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_top_k(
    options: Option<&mut siskin_generate_options>,
    k: usize,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.top_k(k))
}

/// Keeps the fewest tokens whose probabilities add up to `p`, from 0 to 1. Default 0.95.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_top_p(
    options: Option<&mut siskin_generate_options>,
    p: f32,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.top_p(p))
}

/// Keeps the tokens at least `p` times as likely as the likeliest, from 0 to 1. Default 0.05.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_min_p(
    options: Option<&mut siskin_generate_options>,
    p: f32,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.min_p(p))
}

/// How many of the latest tokens the penalties look at, the prompt's included. Default 64.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_repeat_last_n(
    options: Option<&mut siskin_generate_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.repeat_last_n(tokens))
}

/// Divides a recent token's logit, or multiplies it if it is negative. Above 0; default 1.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_repeat_penalty(
    options: Option<&mut siskin_generate_options>,
    penalty: f32,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.repeat_penalty(penalty))
}

/// Is taken from a recent token's logit once. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_presence_penalty(
    options: Option<&mut siskin_generate_options>,
    penalty: f32,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.presence_penalty(penalty))
}

/// Is taken from a recent token's logit for each time that it occurs. Default 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_frequency_penalty(
    options: Option<&mut siskin_generate_options>,
    penalty: f32,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.frequency_penalty(penalty))
}

/// Fixes the random numbers. Default random.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_seed(
    options: Option<&mut siskin_generate_options>,
    seed: u64,
) -> Option<Box<siskin_error>> {
    set_sampling(options, |sampling| sampling.seed(seed))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_free(options: Option<Box<siskin_generate_options>>) {
    free(options);
}
