//! The whole input of an answer.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::Prompt;

use crate::arguments::{read_array, read_text};
use crate::chat::siskin_chat;
use crate::error::{create, free, required, siskin_error};
use crate::model::siskin_model;

/// What a model is asked to continue.
pub struct siskin_prompt(pub(crate) Prompt);

/// Text to continue. All of it stays text, even where it spells a control token.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_prompt_text(
    text: *const c_char,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_prompt>>,
) -> Option<Box<siskin_error>> {
    // SAFETY: the text has that length.
    create(out, || Ok(siskin_prompt(Prompt::text(unsafe { read_text(text, length, "text") }?))))
}

/// Text in which spellings such as `<|im_start|>` are control tokens. Only for text that you trust.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_prompt_raw(
    text: *const c_char,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_prompt>>,
) -> Option<Box<siskin_error>> {
    // SAFETY: the text has that length.
    create(out, || Ok(siskin_prompt(Prompt::raw(unsafe { read_text(text, length, "text") }?))))
}

/// Exactly these tokens: not even BOS is added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_prompt_tokens(
    tokens: *const u32,
    count: usize,
    out: Option<&mut MaybeUninit<*mut siskin_prompt>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: there are that many tokens.
        Ok(siskin_prompt(Prompt::tokens(unsafe { read_array(tokens, count, "tokens") }?)))
    })
}

/// A conversation as the model's chat template lays it out, ready for the next answer.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_prompt_chat(
    model: Option<&siskin_model>,
    chat: Option<&siskin_chat>,
    out: Option<&mut MaybeUninit<*mut siskin_prompt>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        let (model, chat) = (&required(model, "model")?.model, &required(chat, "chat")?.0);
        Ok(siskin_prompt(model.chat_prompt(chat)?))
    })
}

/// A conversation as far as where the user's next words will go. An answer of at most 0 tokens
/// reads it ahead of the question.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_prompt_chat_prefix(
    model: Option<&siskin_model>,
    chat: Option<&siskin_chat>,
    out: Option<&mut MaybeUninit<*mut siskin_prompt>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        let (model, chat) = (&required(model, "model")?.model, &required(chat, "chat")?.0);
        Ok(siskin_prompt(model.chat_prefix(chat)?))
    })
}

/// Frees a prompt.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_prompt_free(prompt: Option<Box<siskin_prompt>>) {
    free(prompt);
}
