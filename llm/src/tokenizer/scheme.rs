//! The kinds of tokenizer that files name, and what each does to text before it is merged.

use std::borrow::Cow;

use siskin_ggml::Gguf;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::bytes;
use super::patterns::{self, Pattern};
use crate::{Error, ErrorKind, Result};

/// How SentencePiece spells a space.
pub(super) const SPACE: char = '▁';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    /// Merges by the score of the result. Spaces are spelled `▁`, and rare characters as bytes.
    SentencePiece,
    /// Merges by rank, on bytes that are spelled as printable characters.
    ByteLevel,
    /// Merges by rank, on SentencePiece's spellings.
    Gemma4,
}

/// All that a file says by naming its tokenizer.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scheme {
    pub family: Family,
    /// Each pattern cuts the pieces that the one before it left.
    pub patterns: &'static [Pattern],
    /// A word that is in the vocabulary is taken whole, whether or not merges lead to it.
    pub whole_words: bool,
    /// Prompts start with BOS, unless the file says otherwise.
    pub adds_bos: bool,
    /// The model was trained on text whose accents were composed (NFC).
    pub composes: bool,
}

impl Scheme {
    pub fn from_gguf(file: &Gguf) -> Result<Self> {
        let scheme = match file.get::<&str>("tokenizer.ggml.model")? {
            "llama" => Ok(Self { adds_bos: true, ..Self::new(Family::SentencePiece, &[]) }),
            "gemma4" => Self::named("gemma4"),
            "gpt2" => Self::named(file.get_opt("tokenizer.ggml.pre")?.unwrap_or_else(|| {
                log::warn!("the file names no split pattern, so answers may be poor");
                "default"
            })),
            other => Err(unsupported("tokenizer", other, "tokenizer.ggml.model")),
        };
        scheme.map_err(|error| error.about(file.name()))
    }

    /// The scheme for a value of `tokenizer.ggml.pre`.
    pub fn named(name: &str) -> Result<Self> {
        use patterns::*;
        let bytes = |patterns| Self::new(Family::ByteLevel, patterns);
        let whole = |patterns| Self { whole_words: true, adds_bos: true, ..bytes(patterns) };
        Ok(match name {
            "default" => bytes(&[punctuation, gpt2, numbers::<{ usize::MAX }>, three_digits]),
            "gpt-2" | "phi-2" | "olmo" | "mpt" | "granite-docling" => bytes(&[gpt2]),
            "smollm" | "starcoder" | "refact" | "command-r" | "exaone" | "minerva-7b" => {
                bytes(&[numbers::<1>, gpt2])
            }
            "llama-bpe" | "llama3" | "llama-v3" | "lfm2" | "falcon3" | "pixtral" => {
                whole(&[llama3::<3>])
            }
            "dbrx" | "smaug-bpe" => bytes(&[llama3::<3>]),
            "qwen2" | "deepseek-r1-qwen" => Self { composes: true, ..bytes(&[llama3::<1>]) },
            "qwen35" => Self { composes: true, ..bytes(&[qwen35]) },
            "tekken" => whole(&[tekken]),
            "gpt-4o" | "llama4" => bytes(&[gpt4o]),
            "gemma4" => Self::new(Family::Gemma4, &[newlines]),
            other => return Err(unsupported("split pattern", other, "tokenizer.ggml.pre")),
        })
    }

    fn new(family: Family, patterns: &'static [Pattern]) -> Self {
        Self { family, patterns, whole_words: false, adds_bos: false, composes: false }
    }

    /// Gives each word of a text, as the vocabulary would spell it.
    pub fn for_each_word(&self, text: &str, visit: &mut Visit<'_>) -> Result<()> {
        let is_ready = !self.composes || is_nfc(text);
        let text = if is_ready { Cow::from(text) } else { text.nfc().collect() };
        let mut spelled = String::new();
        split(self.patterns, &text, &mut |word| {
            spelled.clear();
            match self.family {
                Family::ByteLevel => spelled.extend(word.bytes().map(bytes::spell)),
                _ => spelled.extend(word.chars().map(|c| if c == ' ' { SPACE } else { c })),
            }
            visit(&spelled)
        })
    }
}

type Visit<'a> = dyn FnMut(&str) -> Result<()> + 'a;

/// Covers a text with the matches of the first pattern and the gaps between them, and each of those
/// with the other patterns.
pub(super) fn split(patterns: &[Pattern], text: &str, visit: &mut Visit<'_>) -> Result<()> {
    let [pattern, later @ ..] = patterns else {
        return if text.is_empty() { Ok(()) } else { visit(text) };
    };
    let (mut covered, mut at) = (0, 0);
    while at < text.len() {
        let Some(rest) = pattern(&text[at..]) else {
            at = text.ceil_char_boundary(at + 1);
            continue;
        };
        let end = text.len() - rest.len();
        split(later, &text[covered..at], visit)?;
        split(later, &text[at..end], visit)?;
        (covered, at) = (end, end);
    }
    split(later, &text[covered..], visit)
}

fn unsupported(what: &str, name: &str, key: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the {what} {name:?} ({key}) is not supported"))
}
