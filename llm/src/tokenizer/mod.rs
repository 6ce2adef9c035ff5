//! Text to tokens and back, as a GGUF file's metadata describes it.
//!
//! Special tokens are split out first. A [`Scheme`] cuts the text between them into words, and a
//! [`Merger`] turns each word into tokens. What is not BPE goes through a [`Pipeline`] instead.

mod bytes;
mod decode;
mod infill;
mod merge;
#[cfg(feature = "tokenizers")]
mod pipeline;
#[cfg(not(feature = "tokenizers"))]
#[path = "no_pipeline.rs"]
mod pipeline;
mod scheme;
mod special;
mod split;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod vocabulary;

use std::borrow::Cow;
use std::fmt;

use siskin_ggml::Gguf;

pub(crate) use self::decode::Decoder;
use self::merge::Merger;
use self::pipeline::Pipeline;
use self::scheme::{Family, Scheme};
use self::special::{Special, SpecialTokens};
pub(crate) use self::split::expressions;
use self::vocabulary::{Kind, Roles, Vocabulary};
pub(crate) use self::vocabulary::{check_ids, common_prefix};
use crate::{Error, ErrorKind, Result, resources};

/// Far more than any context holds. However it is spelled, 32 bits can count its bytes.
const MOST_TEXT_BYTES: usize = 128 << 20;

/// The keys that hold a whole `tokenizer.json`, or two of its stages.
pub(crate) const TOKENIZER_JSON: &str = "tokenizer.huggingface.json";
pub(crate) const NORMALIZER: &str = "tokenizer.huggingface.normalizer";
pub(crate) const PRE_TOKENIZER: &str = "tokenizer.huggingface.pre_tokenizer";
/// Whether a BPE's text is put in NFC first, which llama.cpp's keys cannot say.
pub(crate) const COMPOSES: &str = "tokenizer.huggingface.nfc";

/// Choices for [`Tokenizer::encode`].
#[derive(Debug, Clone)]
pub struct EncodeOptions {
    add_bos: bool,
    parse_special: bool,
}

impl EncodeOptions {
    /// Adds BOS if the model wants one, and keeps the spellings of control tokens as text.
    pub fn new() -> Self {
        Self { add_bos: true, parse_special: false }
    }

    /// Whether to start with BOS if the model wants one. A text that spells one gets no second.
    #[must_use]
    pub fn add_bos(self, add_bos: bool) -> Self {
        Self { add_bos, ..self }
    }

    /// Whether spellings such as `<|im_end|>` become control tokens. Only for text that you trust.
    #[must_use]
    pub fn parse_special(self, parse_special: bool) -> Self {
        Self { parse_special, ..self }
    }
}

impl Default for EncodeOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// A model's vocabulary, with its rules for cutting text into tokens.
#[doc(alias("vocab", "BPE"))]
pub struct Tokenizer {
    encoder: Encoder,
    specials: SpecialTokens,
    adds_bos: bool,
    /// Each stretch of text is encoded as if a space came before it.
    adds_space: bool,
    /// Special tokens swallow the white space that follows them.
    strips_space: bool,
}

enum Encoder {
    Merger(Merger),
    Pipeline(Pipeline, Vocabulary, Scheme),
}

impl Tokenizer {
    /// Reads the `tokenizer.*` keys of a file, which needs no weights and may be of any architecture.
    pub fn from_gguf(file: &Gguf) -> Result<Self> {
        let scheme = Scheme::from_gguf(file)?;
        let is_sentencepiece = scheme.family == Family::SentencePiece;
        let numbered = Roles { unknown: Some(0), bos: Some(1), eos: Some(2) };
        let roles =
            if is_sentencepiece && !scheme.has_pipeline { numbered } else { Roles::default() };
        let vocabulary = Vocabulary::from_gguf(file, roles)?;
        let specials = SpecialTokens::new(&vocabulary);

        // Early Gemma 4 files say that they need no BOS, and write nonsense without one.
        let wants_bos = file.get_opt("tokenizer.ggml.add_bos_token")?.unwrap_or(scheme.adds_bos);
        let adds_bos =
            (wants_bos || scheme.family == Family::Gemma4) && vocabulary.roles.bos.is_some();
        let marks_spaces = is_sentencepiece || scheme.family == Family::Unigram;
        let adds_space = scheme.family == Family::WordPiece
            || marks_spaces && file.get_opt("tokenizer.ggml.add_space_prefix")?.unwrap_or(true);
        // GGUF has no key for this property of Phi-3's tokens, so llama.cpp goes by the name too.
        let name = file.get_opt::<Cow<str>>("general.name")?.unwrap_or_default().to_lowercase();
        let strips_space = name.contains("phi-3") || name.contains("phi3");

        let encoder = match scheme.has_pipeline {
            true => Encoder::Pipeline(
                Pipeline::from_gguf(file, scheme.family, &vocabulary)?,
                vocabulary,
                scheme,
            ),
            false => Encoder::Merger(Merger::from_gguf(file, scheme, vocabulary)?),
        };
        Ok(Self { encoder, specials, adds_bos, adds_space, strips_space })
    }

    /// The tokens of `text`.
    pub fn encode(&self, text: &str, options: &EncodeOptions) -> Result<Vec<u32>> {
        let mut tokens = self.encode_with(text, |_| options.parse_special)?;
        if options.add_bos {
            self.start_with_bos(&mut tokens);
        }
        Ok(tokens)
    }

    /// How many tokens there are. Ids run from 0 to one less than this.
    pub fn vocabulary_size(&self) -> usize {
        self.vocabulary().len()
    }

    /// The token that begins a sequence, if the vocabulary has one.
    pub fn bos(&self) -> Option<u32> {
        self.vocabulary().roles.bos
    }

    /// The token that ends a sequence, if the vocabulary has one. Others may end a generation too.
    pub fn eos(&self) -> Option<u32> {
        self.vocabulary().roles.eos
    }

    /// Whether the model wants its prompts to start with [`bos`](Self::bos).
    pub fn adds_bos(&self) -> bool {
        self.adds_bos
    }

    /// The tokens that end a generation, in ascending order.
    pub fn end_tokens(&self) -> &[u32] {
        &self.vocabulary().ends
    }

    /// Whether `token` ends a generation.
    pub fn is_end(&self, token: u32) -> bool {
        self.end_tokens().contains(&token)
    }

    /// Whether `token` marks the structure of a prompt and is no part of its text.
    pub fn is_control(&self, token: u32) -> bool {
        self.vocabulary().kind(token) == Some(Kind::Control)
    }

    /// How the file spells `token`, such as `<s>`, `▁the` or `Ġthe`. A spelling that is not UTF-8
    /// is given as U+FFFD, and [`token_bytes`](Self::token_bytes) has its bytes.
    pub fn spelling(&self, token: u32) -> Option<&str> {
        self.vocabulary().kind(token)?;
        Some(str::from_utf8(self.vocabulary().spelling(token)).unwrap_or("\u{FFFD}"))
    }

    /// The tokens of `text`, in which control tokens start only at bytes that `is_trusted`.
    pub(crate) fn encode_with(
        &self,
        text: &str,
        is_trusted: impl Fn(usize) -> bool,
    ) -> Result<Vec<u32>> {
        if text.len() > MOST_TEXT_BYTES {
            let message = format!("the text is longer than {} MiB", MOST_TEXT_BYTES >> 20);
            return Err(Error::new(ErrorKind::PromptTooLong, message));
        }
        resources::expect_room(text.len() * 12, "to tokenise the text")?;
        let (mut tokens, mut done) = (Vec::new(), 0);
        while let Some(special) = self.next_special(text, done, &is_trusted) {
            let (mut before, spelling) =
                (&text[done..special.start], &text[special.start..special.end]);
            if self.scheme().mask_strips_space && spelling == "<mask>" {
                before = before.trim_ascii_end();
            }
            self.encode_ordinary(before, done == 0, &mut tokens)?;
            tokens.push(special.token);
            done = special.end;
            if self.strips_space && !["<unk>", "<s>", "<|endoftext|>"].contains(&spelling) {
                done = text.len() - text[done..].trim_ascii_start().len();
            }
        }
        self.encode_ordinary(&text[done..], done == 0, &mut tokens)?;
        Ok(tokens)
    }

    /// No token stands for more bytes of text than this.
    pub(crate) fn longest_token(&self) -> usize {
        self.vocabulary().longest_spelling().max(char::MAX_LEN_UTF8)
    }

    /// Leaves exactly one BOS at the start, if the model wants one.
    pub(crate) fn start_with_bos(&self, tokens: &mut Vec<u32>) {
        if let Some(bos) = self.bos().filter(|_| self.adds_bos) {
            let present = tokens.iter().take_while(|&&token| token == bos).count();
            tokens.splice(..present, [bos]);
        }
    }

    /// The token that is spelled at byte `start` of `text`, if only trusted text may spell it.
    pub(crate) fn reserved_at(&self, text: &str, start: usize) -> Option<u32> {
        let needs_trust = |token| self.vocabulary().needs_trust(token);
        Some(self.specials.longest_at(self.vocabulary(), text, start, needs_trust)?.token)
    }

    /// The control or user-defined token that is spelled at byte `start` of `text`, and its end.
    pub(crate) fn special_at(&self, text: &str, start: usize) -> Option<(u32, usize)> {
        let special = self.specials.longest_at(self.vocabulary(), text, start, |_| true)?;
        Some((special.token, special.end))
    }

    fn next_special(
        &self,
        text: &str,
        from: usize,
        is_trusted: impl Fn(usize) -> bool,
    ) -> Option<Special> {
        (from..text.len()).find_map(|start| {
            let is_allowed = |token| !self.vocabulary().needs_trust(token) || is_trusted(start);
            self.specials.longest_at(self.vocabulary(), text, start, is_allowed)
        })
    }

    fn encode_ordinary(&self, text: &str, is_first: bool, tokens: &mut Vec<u32>) -> Result<()> {
        let merger = match &self.encoder {
            Encoder::Merger(merger) => merger,
            Encoder::Pipeline(..) if text.is_empty() => return Ok(()),
            Encoder::Pipeline(pipeline, vocabulary, _) => {
                return pipeline.encode(text, is_first, vocabulary, tokens);
            }
        };
        let is_spaced = self.adds_space && !text.is_empty();
        let text = if is_spaced { Cow::from(format!(" {text}")) } else { Cow::from(text) };
        self.scheme().for_each_word(&text, &mut |word| merger.tokenize(word, tokens))
    }

    fn vocabulary(&self) -> &Vocabulary {
        let (Encoder::Merger(Merger { vocabulary, .. }) | Encoder::Pipeline(_, vocabulary, _)) =
            &self.encoder;
        vocabulary
    }

    fn scheme(&self) -> &Scheme {
        let (Encoder::Merger(Merger { scheme, .. }) | Encoder::Pipeline(.., scheme)) =
            &self.encoder;
        scheme
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Tokenizer")
            .field("family", &self.scheme().family)
            .field("vocabulary_size", &self.vocabulary_size())
            .finish_non_exhaustive()
    }
}
