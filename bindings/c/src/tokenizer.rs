//! Text to tokens, and back.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::EncodeOptions;

use crate::arguments::{read_array, read_text};
use crate::error::{guard, required, siskin_error};
use crate::model::siskin_model;
use crate::prompt::siskin_prompt;
use crate::results::{copy_out, copy_text};

/// Does not start with BOS, even if the model wants one.
pub const SISKIN_TOKENIZE_NO_BOS: u32 = 1;
/// Makes control tokens of spellings such as `<|im_end|>`. Only for text that you trust.
pub const SISKIN_TOKENIZE_PARSE_SPECIAL: u32 = 2;

/// Writes the tokens of a text to `tokens`, and their number to `count`. `flags` is 0, or a sum of
/// SISKIN_TOKENIZE values. If `tokens` is NULL, they are only counted. Too little `capacity` is an
/// error that still sets `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_tokenize(
    model: Option<&siskin_model>,
    text: *const c_char,
    length: usize,
    flags: u32,
    tokens: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let count = required(count, "count")?.write(0);
        if flags & !(SISKIN_TOKENIZE_NO_BOS | SISKIN_TOKENIZE_PARSE_SPECIAL) != 0 {
            return Err(siskin_error::invalid(format!("unknown flags in {flags:#x}")));
        }
        let options = EncodeOptions::new()
            .add_bos(flags & SISKIN_TOKENIZE_NO_BOS == 0)
            .parse_special(flags & SISKIN_TOKENIZE_PARSE_SPECIAL != 0);
        // SAFETY: the text has that length.
        let text = unsafe { read_text(text, length, "text") }?;
        let encoded = required(model, "model")?.model.tokenizer().encode(text, &options)?;
        *count = encoded.len();
        // SAFETY: the buffer has that capacity.
        unsafe { copy_out(&encoded, tokens, capacity) }
    })
}

/// Writes the text of some tokens and a NUL to `text`, and its length without the NUL to `length`.
/// Control tokens give no text. If `text` is NULL, it is only measured. Too little `capacity` is an
/// error that still sets `length`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_detokenize(
    model: Option<&siskin_model>,
    tokens: *const u32,
    count: usize,
    text: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let length = required(length, "length")?.write(0);
        // SAFETY: there are that many tokens.
        let tokens = unsafe { read_array(tokens, count, "tokens") }?;
        let decoded = required(model, "model")?.model.tokenizer().decode(tokens)?;
        // SAFETY: the buffer has that capacity.
        unsafe { copy_text(decoded.as_bytes(), text, capacity, length) }
    })
}

/// Writes to `count` how much of the context a prompt takes up.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_count_tokens(
    model: Option<&siskin_model>,
    prompt: Option<&siskin_prompt>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let count = required(count, "count")?.write(0);
        *count = required(model, "model")?.model.count_tokens(&required(prompt, "prompt")?.0)?;
        Ok(())
    })
}

/// As siskin_model_detokenize, for the bytes of one token, which may be a part of a character.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_token_bytes(
    model: Option<&siskin_model>,
    token: u32,
    bytes: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let length = required(length, "length")?.write(0);
        let tokenizer = required(model, "model")?.model.tokenizer();
        if token as usize >= tokenizer.vocabulary_size() {
            return Err(siskin_error::invalid(format!("token {token} is not in the vocabulary")));
        }
        // SAFETY: the buffer has that capacity.
        unsafe { copy_text(&tokenizer.token_bytes(token), bytes, capacity, length) }
    })
}

/// Whether a token ends an answer.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_is_end(model: Option<&siskin_model>, token: u32) -> bool {
    model.is_some_and(|handle| handle.model.tokenizer().is_end(token))
}
