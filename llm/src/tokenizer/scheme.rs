//! The kinds of tokenizer that files name, and what each does to text before it is merged.

use std::borrow::Cow;

use siskin_ggml::Gguf;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::split::{Step, Visit, cuts, patterns, split};
use super::{COMPOSES, bytes};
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
    Sarvam,
    /// The same, but a run of newlines may be a token that no merge reaches, and BOS is a must.
    Gemma4,
    /// Merges by rank, on characters as they are.
    Characters,
    /// The longest piece first. In GGUF, those that start a word are spelled with `▁`.
    WordPiece,
    /// The likeliest cut, on SentencePiece's spellings.
    Unigram,
}

/// All that a file says by naming its tokenizer.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scheme {
    pub family: Family,
    /// Each step cuts the pieces that the one before it left.
    pub steps: &'static [Step],
    /// A word that is in the vocabulary is taken whole, whether or not merges lead to it.
    pub whole_words: bool,
    /// Prompts start with BOS, unless the file says otherwise.
    pub adds_bos: bool,
    /// The model was trained on text whose accents were composed (NFC).
    pub composes: bool,
    /// `<mask>` swallows the white space before it.
    pub mask_strips_space: bool,
    /// The `tokenizers` crate cuts the text, and the family says only how tokens are spelled.
    pub has_pipeline: bool,
}

impl Scheme {
    pub fn from_gguf(file: &Gguf) -> Result<Self> {
        let piped =
            |family, adds_bos| Ok(Self { adds_bos, has_pipeline: true, ..Self::new(family, &[]) });
        let scheme = match file.get::<&str>("tokenizer.ggml.model")? {
            "bert" => piped(Family::WordPiece, true),
            "t5" => piped(Family::Unigram, false),
            "huggingface" if file.get_opt("tokenizer.ggml.pre")? == Some("byte-level") => {
                piped(Family::ByteLevel, false)
            }
            "huggingface" => piped(Family::SentencePiece, false),
            "llama" => Ok(Self { adds_bos: true, ..Self::new(Family::SentencePiece, &[]) }),
            "gemma4" => Self::named("gemma4"),
            "gpt2" => match file.get_opt("tokenizer.ggml.pre")? {
                None | Some("") => {
                    log::warn!("the file names no split pattern, so answers may be poor");
                    Self::named("default")
                }
                Some(name) => Self::named(name),
            },
            other => Err(unsupported("tokenizer", other, "tokenizer.ggml.model")),
        };
        let scheme = scheme.map_err(|error| error.about(file.name()))?;
        Ok(Self { composes: file.get_opt(COMPOSES)?.unwrap_or(scheme.composes), ..scheme })
    }

    /// The scheme for a value of `tokenizer.ggml.pre`.
    #[rustfmt::skip]
    pub fn named(name: &str) -> Result<Self> {
        use {Step::*, cuts::*, patterns::*};
        let bytes = |steps| Self::new(Family::ByteLevel, steps);
        let whole = |steps| Self { whole_words: true, ..bytes(steps) };
        let with_bos = |scheme| Self { adds_bos: true, ..scheme };
        let composed = |scheme| Self { composes: true, ..scheme };
        Ok(match name {
            "default" => bytes(&[
                Isolate(punctuation_but_backticks), Isolate(gpt2), Isolate(whole_number),
                Isolate(three_digits),
            ]),
            "falcon" => bytes(&[Isolate(punctuation), Isolate(gpt2), Isolate(three_digits)]),
            "gpt-2" | "a.x-4.0" | "exaone4" | "gigachat" | "granite-docling" | "jais" | "jina-de"
            | "jina-es" | "jina-v1-en" | "mellum" | "mpt" | "olmo" | "phi-2"
            | "roberta-bpe" | "trillion" => bytes(&[Isolate(gpt2)]),
            "modern-bert" => composed(bytes(&[Isolate(gpt2)])),
            "jina-v2-code" | "jina-v2-de" | "jina-v2-es" => {
                Self { mask_strips_space: true, ..bytes(&[Isolate(gpt2)]) }
            }
            "smollm" | "codeshell" | "command-r" | "exaone" | "mellum2" | "minerva-7b" | "refact"
            | "starcoder" => bytes(&[Isolate(numbers::<1>), Isolate(gpt2)]),
            "chameleon" => with_bos(bytes(&[
                Isolate(chameleon_markers), Isolate(indentation), Isolate(numbers::<1>),
                Isolate(punctuation_mark), Isolate(gpt2),
            ])),

            "llama-bpe" | "falcon-h1" | "falcon3" | "jina-v5-nano" | "lfm2" | "llama-v3" | "llama3"
            | "midm-2.0" | "pixtral" => with_bos(whole(&[Isolate(llama3::<3>)])),
            "glm4" | "glm5" => whole(&[Isolate(llama3::<3>)]),
            "dbrx" | "chatglm-bpe" | "smaug-bpe" => bytes(&[Isolate(llama3::<3>)]),
            "minicpm5" => whole(&[Isolate(numbers::<3>), Isolate(llama3::<3>)]),
            "jais-2" => bytes(&[Isolate(llama3::<3>), Cut(powers_of_two)]),
            "qwen2" | "deepseek-r1-qwen" => composed(bytes(&[Isolate(llama3::<1>)])),
            "stablelm2" | "bailingmoe" | "bailingmoe2" | "f2llmv2" | "grok-2" | "hunyuan" | "kormo"
            | "llada-moe" | "megrez" | "solar-open" => bytes(&[Isolate(llama3::<1>)]),
            "laguna" => bytes(&[Isolate(newlines), Isolate(llama3::<1>)]),
            "seed-coder" => bytes(&[Isolate(seed_coder)]),
            "ufakzeka" => bytes(&[Isolate(without_contractions::<1>)]),
            "qwen35" => composed(bytes(&[Isolate(qwen35)])),
            "exaone-moe" => bytes(&[Isolate(exaone_moe)]),

            "tekken" => with_bos(whole(&[Isolate(tekken)])),
            "gpt-4o" | "kanana2" | "llama4" | "minimax-m2" | "talkie" => {
                bytes(&[Isolate(gpt4o::<3>)])
            }
            "granite-embed-multi-97m" => whole(&[Isolate(gpt4o::<3>)]),
            "tiny_aya" | "cohere2moe" => bytes(&[Cut(final_thousands), Isolate(gpt4o::<3>)]),
            "youtu" => whole(&[Isolate(youtu_scripts), Isolate(gpt4o::<1>)]),
            "kimi-k2" => bytes(&[Isolate(kimi)]),

            "deepseek-llm" => bytes(&[
                Isolate(line_end), Isolate(deepseek_letters), Isolate(deepseek_punctuation),
                Cut(trailing_spaces), Isolate(deepseek_cjk), Isolate(whole_number),
            ]),
            "deepseek-coder" => bytes(&[
                Isolate(line_end), Isolate(spaced_letters), Isolate(spaced_punctuation),
                Isolate(deepseek_cjk), Isolate(numbers::<1>),
            ]),
            "deepseek-v3" | "hunyuan-dense" | "hy_v4" | "joyai-llm" => {
                bytes(&[Isolate(numbers::<3>), Isolate(kana_and_han), Isolate(deepseek3)])
            }
            "spark2_5" => bytes(&[
                Isolate(numbers::<3>), Isolate(kana_and_han), Isolate(spark), Isolate(numbers::<1>),
            ]),
            "afmoe" => bytes(&[Cut(thousands), Isolate(afmoe_scripts), Isolate(deepseek3)]),

            "bloom" | "gpt3-finnish" | "poro-chat" => bytes(&[Isolate(bloom)]),
            "viking" => bytes(&[Isolate(bloom), Isolate(numbers::<1>)]),
            "superbpe" => bytes(&[Isolate(whole_number), Cut(before_thousands)]),

            "gemma4" | "granite-embed-multi-311m" => {
                Self::new(Family::Gemma4, &[Isolate(newlines)])
            }
            "sarvam-moe" => Self::new(Family::Sarvam, &[Isolate(newlines)]),
            "whitespace" => Self::new(Family::Characters, &[Isolate(non_spaces)]),
            other => return Err(unsupported("split pattern", other, "tokenizer.ggml.pre")),
        })
    }

    fn new(family: Family, steps: &'static [Step]) -> Self {
        Self {
            family,
            steps,
            whole_words: false,
            adds_bos: false,
            composes: false,
            mask_strips_space: false,
            has_pipeline: false,
        }
    }

    /// Gives each word of a text, as the vocabulary would spell it.
    pub fn for_each_word(&self, text: &str, visit: &mut Visit<'_>) -> Result<()> {
        let is_ready = !self.composes || is_nfc(text);
        let text = if is_ready { Cow::from(text) } else { text.nfc().collect() };
        let mut spelled = String::new();
        split(self.steps, &text, &mut |word| {
            spelled.clear();
            match self.family {
                Family::ByteLevel => spelled.extend(word.bytes().map(bytes::spell)),
                Family::Characters => spelled.push_str(word),
                _ => spelled.extend(word.chars().map(|c| if c == ' ' { SPACE } else { c })),
            }
            visit(&spelled)
        })
    }
}

fn unsupported(what: &str, name: &str, key: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the {what} {name:?} ({key}) is not supported"))
}
