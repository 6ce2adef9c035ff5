//! What the `tokenizers` crate does for us: WordPiece, Unigram, and any `tokenizer.json` that our own
//! BPE cannot express.
//!
//! It sees only the text between special tokens, and cannot make a control token of that.

use std::panic::AssertUnwindSafe;

use serde::Deserialize;
use serde_json::{Value, json};
use siskin_ggml::Gguf;
use tokenizers::models::unigram::Unigram;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizer::Range;
use tokenizers::normalizers::Precompiled;
use tokenizers::{
    Model, ModelWrapper, NormalizedString, Normalizer, NormalizerWrapper, OffsetReferential,
    OffsetType, PreTokenizedString, PreTokenizer, PreTokenizerWrapper,
};

use super::scheme::{Family, SPACE};
use super::vocabulary::{Kind, Vocabulary, one_per_token};
use super::{NORMALIZER, PRE_TOKENIZER, TOKENIZER_JSON};
use crate::{Error, ErrorKind, Result, resources};

/// The crate keeps the origin of every byte, and a copy of every word.
const BYTES_PER_BYTE: usize = 200;

/// Its only state is caches, which a panic leaves usable.
pub(super) struct Pipeline(Box<AssertUnwindSafe<Stages>>);

#[derive(Deserialize)]
struct Stages {
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    model: ModelWrapper,
}

impl Pipeline {
    pub fn from_gguf(file: &Gguf, family: Family, vocabulary: &Vocabulary) -> Result<Self> {
        resources::expect_room(vocabulary.len().saturating_mul(1000), "for the tokenizer")?;
        let stages = || -> tokenizers::Result<Stages> {
            let mut stages = match family {
                Family::WordPiece => word_piece(file, vocabulary)?,
                Family::Unigram => unigram(file, vocabulary)?,
                _ => parse(file.get(TOKENIZER_JSON)?)?,
            };
            if let Some(json) = file.get_opt(NORMALIZER)? {
                stages.normalizer = parse(json)?;
            }
            if let Some(json) = file.get_opt(PRE_TOKENIZER)? {
                stages.pre_tokenizer = parse(json)?;
            }
            Ok(stages)
        };
        let stages = guarded(stages).map_err(|error| damaged(&*error).about(file.name()))?;
        Ok(Self(Box::new(AssertUnwindSafe(stages))))
    }

    /// Appends the tokens of a text. Some tokenizers put a space before only the first of a prompt.
    pub fn encode(
        &self,
        text: &str,
        is_first: bool,
        vocabulary: &Vocabulary,
        tokens: &mut Vec<u32>,
    ) -> Result<()> {
        resources::expect_room(text.len().saturating_mul(BYTES_PER_BYTE), "to tokenise the text")?;
        let Stages { normalizer, pre_tokenizer, model } = &self.0.0;
        let encode = || -> tokenizers::Result<()> {
            let later = || NormalizedString::from(format!(" {text}")).slice(Range::Original(1..));
            let mut text = (!is_first).then(later).flatten().unwrap_or_else(|| text.into());
            normalizer.iter().try_for_each(|it| it.normalize(&mut text))?;
            let mut words = PreTokenizedString::from(text);
            pre_tokenizer.iter().try_for_each(|it| it.pre_tokenize(&mut words))?;
            for (word, ..) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
                for token in model.tokenize(word)? {
                    match vocabulary.kind(token.id) {
                        None => return Err(format!("it makes the token {}", token.id).into()),
                        // Merges have led to a control token's spelling, which must stay text.
                        Some(kind)
                            if kind.needs_trust() && Some(token.id) != vocabulary.roles.unknown =>
                        {
                            for letter in token.value.chars() {
                                let ids = model
                                    .tokenize(letter.encode_utf8(&mut [0; 4]))?
                                    .into_iter()
                                    .map(|it| it.id);
                                tokens.extend(ids.filter(|&id| {
                                    vocabulary.kind(id).is_some_and(|it| !it.needs_trust())
                                }));
                            }
                        }
                        _ => tokens.push(token.id),
                    }
                }
            }
            Ok(())
        };
        guarded(encode).map_err(|error| damaged(&*error))
    }
}

/// The crate panics on some JSON and some tables, and these come from a stranger's file.
fn guarded<T>(work: impl FnOnce() -> tokenizers::Result<T>) -> tokenizers::Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("its JSON or its tables are not valid".into()))
}

fn parse<T: for<'a> Deserialize<'a>>(json: &str) -> tokenizers::Result<T> {
    Ok(serde_json::from_str(json)?)
}

fn damaged(error: &dyn std::error::Error) -> Error {
    Error::new(ErrorKind::InvalidFile, format!("the tokenizer is damaged: {error}"))
}

/// The spelling of each token that text may become.
fn spellings(vocabulary: &Vocabulary) -> impl Iterator<Item = Option<&str>> {
    (0..vocabulary.len() as u32).map(|id| {
        let is_ordinary =
            !vocabulary.kind(id).is_some_and(|it| it.needs_trust() || it == Kind::Unused);
        str::from_utf8(vocabulary.spelling(id)).ok().filter(|_| is_ordinary)
    })
}

/// GGUF marks the pieces that start a word, where WordPiece marks the others.
fn word_piece(file: &Gguf, vocabulary: &Vocabulary) -> tokenizers::Result<Stages> {
    // No word holds a space, so no text spells this.
    const UNKNOWN: &str = "[UNK] ";
    let piece = |(id, spelling): (u32, Option<&str>)| {
        let spelling = spelling?;
        Some((
            spelling.strip_prefix(SPACE).map_or_else(|| format!("##{spelling}"), String::from),
            id,
        ))
    };
    let unknown =
        vocabulary.roles.unknown.or(vocabulary.find("[UNK]")).ok_or("it has no unknown token")?;
    let pieces =
        (0..).zip(spellings(vocabulary)).filter_map(piece).chain([(UNKNOWN.into(), unknown)]);
    let normalizer = json!({
        "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
        "lowercase": file.get_opt("tokenizer.ggml.normalizer.lowercase")?.unwrap_or(true),
        "strip_accents": file.get_opt::<bool>("tokenizer.ggml.normalizer.strip_accents")?,
    });
    Ok(Stages {
        normalizer: parse(&normalizer.to_string())?,
        pre_tokenizer: parse(r#"{"type": "BertPreTokenizer"}"#)?,
        model: WordPiece::builder()
            .vocab(ahash::AHashMap::from_iter(pieces))
            .unk_token(UNKNOWN.into())
            .build()?
            .into(),
    })
}

fn unigram(file: &Gguf, vocabulary: &Vocabulary) -> tokenizers::Result<Stages> {
    let scores = one_per_token(file, "tokenizer.ggml.scores", vocabulary.len(), 0f32)?;
    let piece = |(spelling, score): (Option<&str>, f32)| {
        spelling.map_or((String::new(), 0.0), |it| (it.into(), score.into()))
    };
    let pieces = spellings(vocabulary).zip(scores).map(piece).collect();
    let unknown = vocabulary.roles.unknown.ok_or("it has no unknown token")?;

    let map = file.get_opt::<Vec<i16>>("tokenizer.ggml.precompiled_charsmap")?;
    let map = map.map(|map| Vec::from_iter(map.into_iter().map(|byte| byte as u8)));
    // The crate allocates as much as the first four bytes say, before it reads on.
    let claims_more = |map: &Vec<u8>| {
        map.first_chunk().is_some_and(|&size| u32::from_le_bytes(size) as usize > map.len())
    };
    if map.as_ref().is_some_and(claims_more) {
        return Err("its precompiled_charsmap is cut short".into());
    }
    let adds_space = file.get_opt("tokenizer.ggml.add_space_prefix")?.unwrap_or(true);
    let mut steps = vec![json!({
        "type": "Metaspace", "replacement": SPACE, "prepend_scheme": if adds_space { "always" } else { "never" },
    })];
    if file.get_opt("tokenizer.ggml.remove_extra_whitespaces")?.unwrap_or(true) {
        steps.insert(0, json!({"type": "WhitespaceSplit"}));
    }
    Ok(Stages {
        normalizer: map.map(|map| Precompiled::from(&map)).transpose()?.map(Into::into),
        pre_tokenizer: parse(
            &json!({"type": "Sequence", "pretokenizers": Value::from(steps)}).to_string(),
        )?,
        model: Unigram::from(pieces, Some(unknown as usize), false)?.into(),
    })
}
