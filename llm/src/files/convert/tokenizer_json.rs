//! Reads `tokenizer.json`. It is one of the tokenizers that GGUF can name, or else a [`Pipeline`].

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::framing::Framing;
use super::pipeline::{Pipeline, PipelineKind};
use super::tokens::{AddedToken, Kind, Model, Token, Tokens};
use crate::{
    Result,
    files::{invalid, unsupported},
    tokenizer::expressions,
};

#[derive(Deserialize)]
pub(super) struct TokenizerJson {
    #[serde(default)]
    pub added_tokens: Vec<AddedToken>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
    model: ModelJson,
}

/// Early files do not say which kind it is.
#[derive(Deserialize)]
struct ModelJson {
    /// Unigram's is a list of pieces and scores, and the others' a map to ids.
    vocab: Box<RawValue>,
    /// Only BPE has these.
    merges: Option<Vec<Merge>>,
    #[serde(default)]
    byte_fallback: bool,
    #[serde(default)]
    ignore_merges: bool,
    unk_token: Option<String>,
    unk_id: Option<u32>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

impl Merge {
    fn parts(&self) -> (&str, &str) {
        match self {
            Self::Joined(both) => both.split_once(' ').unwrap_or((both, "")),
            Self::Pair(left, right) => (left, right),
        }
    }
}

/// The steps of one stage of the pipeline, which may be absent, single or a sequence.
pub(super) fn steps(stage: &Value) -> Vec<&Value> {
    let inner = ["normalizers", "pretokenizers", "processors"].map(|key| stage[key].as_array());
    match inner.into_iter().flatten().next() {
        Some(inner) => inner.iter().flat_map(steps).collect(),
        None if stage.is_null() => Vec::new(),
        None => vec![stage],
    }
}

impl TokenizerJson {
    pub fn is_byte_level(&self) -> bool {
        steps(&self.pre_tokenizer).iter().any(|step| step["type"] == "ByteLevel")
    }

    /// Whether a token is put before every text.
    pub fn adds_bos(&self) -> bool {
        steps(&self.post_processor).iter().any(|step| step["single"][0]["SpecialToken"].is_object())
    }

    pub fn framing(&self) -> Framing {
        Framing::of(&self.post_processor)
    }

    pub fn is_bpe(&self) -> bool {
        self.model.merges.is_some()
    }

    /// `text` gives the file, for a tokenizer that has to be kept whole.
    pub fn into_vocabulary(self, text: impl FnOnce() -> Result<String>) -> Result<(Model, Tokens)> {
        let (tokens, model, is_byte_level) = (self.tokens()?, &self.model, self.is_byte_level());
        let has_only = |stage, kinds: &[&str]| {
            steps(stage).iter().all(|it| kinds.iter().any(|kind| it["type"] == *kind))
        };
        let marks = [&model.continuing_subword_prefix, &model.end_of_word_suffix]
            .map(|it| it.as_deref().unwrap_or(""));
        let kind = match (self.is_bpe(), marks) {
            (false, ["##", ""]) => PipelineKind::WordPiece,
            (false, ["", ""]) if model.unk_id.is_some() && !model.byte_fallback => {
                PipelineKind::Unigram
            }
            (true, ["", ""])
                if is_byte_level
                    && has_only(&self.normalizer, &["NFC"])
                    && let Some(pattern) = self.pattern_name() =>
            {
                let (merges, composes) = (self.merges(), !steps(&self.normalizer).is_empty());
                return Ok((Model::ByteLevel { pattern, merges, composes }, tokens));
            }
            // NFC is let pass, since nearly all text is in that form already.
            (true, ["", ""])
                if model.byte_fallback
                    && has_only(&self.normalizer, &["Prepend", "Replace", "NFC"])
                    && has_only(&self.pre_tokenizer, &["Metaspace", "Split"]) =>
            {
                return Ok((Model::SentencePiece { space_prefix: self.adds_space() }, tokens));
            }
            (_, ["", ""]) => PipelineKind::Other { json: text()?, is_byte_level },
            _ => {
                return Err(unsupported(
                    "a tokenizer that marks the pieces of words in its own way cannot be converted",
                ));
            }
        };
        let adds_space = self.adds_space();
        let Self { normalizer, pre_tokenizer, .. } = self;
        Ok((Model::Pipeline(Pipeline { kind, normalizer, pre_tokenizer, adds_space }), tokens))
    }

    pub fn into_gemma4(self) -> Result<(Model, Tokens)> {
        Ok((Model::Gemma4 { merges: self.merges() }, self.tokens()?))
    }

    fn merges(&self) -> Vec<String> {
        let merges = self.model.merges.iter().flatten().map(Merge::parts);
        merges.map(|(left, right)| format!("{left} {right}")).collect()
    }

    fn pattern_name(&self) -> Option<&'static str> {
        let mut regexes = Vec::new();
        for step in steps(&self.pre_tokenizer) {
            match (step["type"].as_str()?, step["behavior"].as_str(), step["invert"] == true) {
                ("Digits", ..) if step["individual_digits"] == true => regexes.push(r"\p{N}"),
                ("Digits", ..) => regexes.push(r"\p{N}+"),
                ("Punctuation", Some("Contiguous"), _) => regexes.push(expressions::PUNCTUATION),
                ("Split", Some("Isolated"), _) => regexes.push(step["pattern"]["Regex"].as_str()?),
                // Keeping only the matches drops nothing if the pattern ends so, as it covers all.
                ("Split", Some("Removed"), true) => {
                    let regex = step["pattern"]["Regex"].as_str()?;
                    regexes.push(regex.ends_with(r"|\s+").then_some(regex)?);
                }
                ("ByteLevel", ..) if step["add_prefix_space"] != true => {
                    regexes.extend((step["use_regex"] != false).then_some(expressions::GPT2));
                }
                _ => return None,
            }
        }
        expressions::pattern_name(&regexes, self.model.ignore_merges)
    }

    fn adds_space(&self) -> bool {
        let prepends = |step: &&Value| match step["type"].as_str() {
            Some("Metaspace") => {
                step["prepend_scheme"] != "never" && step["add_prefix_space"] != false
            }
            kind => kind == Some("Prepend"),
        };
        let stages = [&self.normalizer, &self.pre_tokenizer];
        stages.into_iter().any(|stage| steps(stage).iter().any(prepends))
    }

    fn tokens(&self) -> Result<Tokens> {
        let (ModelJson { vocab, merges, unk_token, unk_id, .. }, is_byte_level) =
            (&self.model, self.is_byte_level());
        let damaged = |error| invalid(format!("its vocabulary is damaged: {error}"));
        let token = |text: String, id: u32, score: f32| {
            let kind = match text.as_bytes() {
                _ if is_byte_level => Kind::Normal,
                [b'<', b'0', b'x', _, _, b'>'] => Kind::Byte,
                _ if unk_token.as_ref() == Some(&text) || *unk_id == Some(id) => Kind::Unknown,
                _ => Kind::Normal,
            };
            (id, Token { text, kind, score })
        };
        if vocab.get().starts_with('[') {
            let pieces: Vec<(String, f32)> = serde_json::from_str(vocab.get()).map_err(damaged)?;
            return Ok(pieces
                .into_iter()
                .zip(0..)
                .map(|((text, score), id)| token(text, id, score))
                .collect());
        }
        // SentencePiece merges the pair whose result scores best, so a merge's rank gives that score.
        let mut ranks = HashMap::new();
        for (left, right) in merges.iter().flatten().map(Merge::parts).filter(|_| !is_byte_level) {
            let rank = ranks.len();
            ranks.entry([left, right].concat()).or_insert(rank);
        }
        let ids: HashMap<String, u32> = serde_json::from_str(vocab.get()).map_err(damaged)?;
        let scored = |(text, id)| {
            let score = -(*ranks.get(&text).unwrap_or(&ranks.len()) as f32);
            token(text, id, score)
        };
        Ok(ids.into_iter().map(scored).collect())
    }
}
