//! The kinds of tokenizer that files name, and what each does to text before it is merged.

use siskin_ggml::Gguf;
use tokenizers::normalizers::ByteLevel;
use tokenizers::{NormalizedString, Normalizer, Offsets, PreTokenizedString, PreTokenizer};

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

    /// The longest start of `text` to send through the pipeline at once, which keeps some hundreds
    /// of bytes for each word. No byte-level pattern joins a word to the space after it.
    pub fn window<'t>(&self, text: &'t str) -> &'t str {
        const BYTES: usize = 1 << 14;
        if self.family != Family::ByteLevel {
            return text;
        }
        let from = text.ceil_char_boundary(BYTES);
        let mut spaces = text[from..].match_indices(' ').map(|(at, _)| &text[..from + at]);
        spaces.find(|before| !before.ends_with(char::is_whitespace)).unwrap_or(text)
    }
}

fn unsupported(what: &str, name: &str, key: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the {what} {name:?} ({key}) is not supported"))
}

impl Normalizer for Scheme {
    fn normalize(&self, text: &mut NormalizedString) -> tokenizers::Result<()> {
        if self.composes && !text.get().is_ascii() {
            text.nfc();
        }
        if self.family != Family::ByteLevel {
            text.map(|c| if c == ' ' { SPACE } else { c });
        }
        Ok(())
    }
}

impl PreTokenizer for Scheme {
    fn pre_tokenize(&self, text: &mut PreTokenizedString) -> tokenizers::Result<()> {
        for &pattern in self.patterns {
            let behavior = tokenizers::SplitDelimiterBehavior::Isolated;
            text.split(|_, piece| piece.split(Matches(pattern), behavior))?;
        }
        if self.family == Family::ByteLevel {
            text.normalize(|word| ByteLevel.normalize(word))?;
        }
        Ok(())
    }
}

/// Covers a text with the matches of a pattern and the gaps between them.
struct Matches(Pattern);

impl tokenizers::pattern::Pattern for Matches {
    fn find_matches(&self, text: &str) -> tokenizers::Result<Vec<(Offsets, bool)>> {
        let (mut pieces, mut covered, mut at) = (Vec::new(), 0, 0);
        while at < text.len() {
            let Some(rest) = self.0(&text[at..]) else {
                at = text.ceil_char_boundary(at + 1);
                continue;
            };
            let end = text.len() - rest.len();
            pieces.extend((covered < at).then_some(((covered, at), false)));
            pieces.push(((at, end), true));
            (covered, at) = (end, end);
        }
        pieces.extend((covered < at).then_some(((covered, at), false)));
        Ok(pieces)
    }
}
