//! What to generate, and when to stop.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::{GenerateOptions, Sampling};

use crate::arguments::{read_array, read_text, update};
use crate::cancel::siskin_cancel;
use crate::draft::siskin_draft;
use crate::error::{Result, create, free, required, siskin_error};
use crate::grammar::siskin_grammar;
use crate::schema::siskin_schema;

/// Settings for one answer. A sampling value that is not set comes from the model's file, or else
/// is the default that its setter gives.
#[derive(Default)]
pub struct siskin_generate_options {
    general: GenerateOptions,
    pub(crate) sampling: Sampling,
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
    update(options.map(|options| &mut options.general), "options", change)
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

/// Holds the whole answer to a grammar. It cannot go with a schema, or with tools.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_grammar(
    options: Option<&mut siskin_generate_options>,
    grammar: Option<&siskin_grammar>,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.grammar(&required(grammar, "grammar")?.0)))
}

/// Guesses tokens ahead, to check several in one pass. A piece may then have several tokens.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_draft(
    options: Option<&mut siskin_generate_options>,
    draft: Option<&siskin_draft>,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.draft(&required(draft, "draft")?.0)))
}

/// How strongly each of the model's adapters applies to this answer, in place of the session's
/// scales. Those past `count` get 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_generate_options_set_adapter_scales(
    options: Option<&mut siskin_generate_options>,
    scales: *const f32,
    count: usize,
) -> Option<Box<siskin_error>> {
    set(options, |general| {
        // SAFETY: there are that many scales.
        Ok(general.adapter_scales(unsafe { read_array(scales, count, "scales") }?))
    })
}

/// Gives siskin_piece_logprob for each token, with this many alternatives.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_logprobs(
    options: Option<&mut siskin_generate_options>,
    alternatives: usize,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.logprobs(alternatives)))
}

/// Gives siskin_piece_prompt_logprob, with this many alternatives. All of the prompt is then read,
/// whatever is cached.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_prompt_logprobs(
    options: Option<&mut siskin_generate_options>,
    alternatives: usize,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.prompt_logprobs(alternatives)))
}

/// Never chooses a token that would end the answer.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_ignore_eos(
    options: Option<&mut siskin_generate_options>,
    ignore: bool,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.ignore_eos(ignore)))
}

/// Spells out control tokens, which otherwise give no text. End tokens never do.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_control_tokens(
    options: Option<&mut siskin_generate_options>,
    spell: bool,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.control_tokens(spell)))
}

/// Says which of several answers to one prompt this is, from 0. With one seed, each then has random
/// numbers of its own.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_set_choice(
    options: Option<&mut siskin_generate_options>,
    index: usize,
) -> Option<Box<siskin_error>> {
    set(options, |general| Ok(general.choice(index)))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_generate_options_free(options: Option<Box<siskin_generate_options>>) {
    free(options);
}
