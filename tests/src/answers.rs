//! What llama.cpp answers for the tiny models. `examples/record.rs` writes it down.

use crate::{VOCABULARY_SIZE, byte_token};

/// The seed of the recorded models.
pub const SEED: u64 = 1;

/// The text that they read. `llama-results` aborts unless its tokens, with BOS, come in fours.
pub const TEXT: &str = "Siskins feed in alders, upside down";

/// The window of the recorded perplexity, which is that of the `llama` recipe.
pub const PERPLEXITY_WINDOW: usize = 32;

/// The text of the recorded perplexity: three windows and a remainder.
pub fn perplexity_text() -> String {
    TEXT.repeat(3)
}

/// The few of the text's logits that are kept: two letters' at each of four positions.
pub fn excerpt(logits: &[f32]) -> Vec<f32> {
    let row = |position: usize| &logits[position * VOCABULARY_SIZE..][..VOCABULARY_SIZE];
    let places = [(2, b"ab"), (15, b"cd"), (27, b"ef"), (TEXT.len(), b"gh")];
    let pick = |(position, letters): (usize, &[u8; 2])| {
        letters.map(|letter| row(position)[byte_token(letter) as usize])
    };
    places.into_iter().flat_map(pick).collect()
}

/// A recipe's [`excerpt`], or for `"perplexity"` the value and its standard error.
pub fn recorded(name: &str) -> Vec<f32> {
    let mut lines = include_str!("answers.txt").lines().map(str::split_whitespace);
    let numbers = lines.find_map(|mut words| (words.next() == Some(name)).then_some(words));
    let numbers = numbers.unwrap_or_else(|| panic!("{name} has no recorded answer"));
    numbers.map(|number| number.parse().unwrap()).collect()
}
