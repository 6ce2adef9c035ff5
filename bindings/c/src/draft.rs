//! Speculative decoding.

use std::mem::MaybeUninit;

use siskin_llm::Draft;

use crate::arguments::update;
use crate::error::{create, free, required, siskin_error};
use crate::model::siskin_model;

/// How to guess the next tokens. Right guesses make an answer faster, and its tokens are sampled
/// as without them.
pub struct siskin_draft(pub(crate) Draft);

/// Guesses that text which has begun to repeat the context will go on doing so. Where nothing
/// repeats, it asks the model's draft head, if that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_draft_ngrams(
    out: Option<&mut MaybeUninit<*mut siskin_draft>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_draft(Draft::ngrams())))
}

/// The same, but where nothing repeats, asks a much smaller model with the target's vocabulary.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_draft_model(
    target: Option<&siskin_model>,
    small_model: Option<&siskin_model>,
    out: Option<&mut MaybeUninit<*mut siskin_draft>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        let (target, small) = (required(target, "target")?, required(small_model, "small_model")?);
        Ok(siskin_draft(Draft::model(&target.model, &small.model)?))
    })
}

/// The most tokens to guess for one pass, up to 63. The default is 15.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_draft_set_max_tokens(
    draft: Option<&mut siskin_draft>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    update(draft.map(|draft| &mut draft.0), "draft", |draft| Ok(draft.max_tokens(tokens)))
}

/// Guesses a token only if its chance of being used is above this. The default is an estimate of
/// where that pays, for the model and the CPU.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_draft_set_min_chance(
    draft: Option<&mut siskin_draft>,
    chance: f32,
) -> Option<Box<siskin_error>> {
    update(draft.map(|draft| &mut draft.0), "draft", |draft| Ok(draft.min_chance(chance)))
}

/// Frees a draft.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_draft_free(draft: Option<Box<siskin_draft>>) {
    free(draft);
}
