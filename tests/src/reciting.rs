//! A model that says what it is told to.

use crate::builder::{HIDDEN, WIDTH};
use crate::vocabulary::{CONTROL, NORMAL, tokens};
use crate::{TinyModel, VOCABULARY_SIZE, byte_token};

/// A model that follows the byte `cue` with the first of these tokens, and each with the next. They
/// take the place of spare tokens, and those that are one `<|marker|>` are control tokens.
pub fn reciting(cue: u8, script: &[&str]) -> TinyModel {
    let (first, (mut spellings, mut kinds)) =
        (VOCABULARY_SIZE - script.len(), tokens(VOCABULARY_SIZE));
    for (token, text) in (first..).zip(script) {
        let is_marker = text.starts_with("<|") && text.ends_with("|>");
        (spellings[token], kinds[token]) =
            (text.replace(' ', "▁"), if is_marker { CONTROL } else { NORMAL });
    }
    // The layers add nothing, and a token's row points to its successor's.
    let place = |token: usize| match token.checked_sub(first) {
        Some(index) => index + 1,
        None if token == byte_token(cue) as usize => 0,
        None => WIDTH - 1,
    };
    let silent = (0..2).fold(TinyModel::new("llama", 1), |model, layer| {
        let model = model.fill(&format!("blk.{layer}.attn_output.weight"), &[WIDTH, WIDTH], 0.0);
        model.fill(&format!("blk.{layer}.ffn_down.weight"), &[WIDTH, HIDDEN], 0.0)
    });
    let shape = [VOCABULARY_SIZE, WIDTH];
    silent
        .set("tokenizer.ggml.tokens", spellings)
        .set("tokenizer.ggml.token_type", kinds)
        .fill("output_norm.weight", &[WIDTH], 1.0)
        .tensor("token_embd.weight", &shape, |at| f32::from(at % WIDTH == place(at / WIDTH)))
        .tensor("output.weight", &shape, |at| f32::from(at / WIDTH == first + at % WIDTH))
}
