//! Reads `tokenizer.json`, and recognises it as one of the tokenizers that GGUF can name.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::tokens::{AddedToken, Kind, Model, Token, Tokens};
use crate::{Result, files::unsupported, tokenizer::expressions};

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
    model: Bpe,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, u32>,
    merges: Vec<Merge>,
    #[serde(default)]
    byte_fallback: bool,
    #[serde(default)]
    ignore_merges: bool,
    unk_token: Option<String>,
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
fn steps(stage: &Value) -> Vec<&Value> {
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

    pub fn into_vocabulary(self) -> Result<(Model, Tokens)> {
        if self.is_byte_level() {
            self.into_byte_level()
        } else if self.model.byte_fallback {
            Ok(self.into_sentencepiece())
        } else {
            Err(unsupported("only byte-level and SentencePiece BPE tokenizers can be converted"))
        }
    }

    fn into_byte_level(self) -> Result<(Model, Tokens)> {
        // GGUF has no normalisers. NFC is let pass, since nearly all text is in that form already.
        if let Some(step) = steps(&self.normalizer).iter().find(|step| step["type"] != "NFC") {
            return Err(unsupported(format!("the normalizer {step} cannot be converted to GGUF")));
        }
        let Some(pattern) = self.pattern_name() else {
            return Err(unsupported(format!(
                "its way of splitting text is not one that Siskin knows, and a guess would give \
                 wrong tokens: {}",
                self.pre_tokenizer
            )));
        };
        let merges = self.merges();
        let token = |(text, id)| (id, Token { text, kind: Kind::Normal, score: 0.0 });
        Ok((
            Model::ByteLevel { pattern, merges },
            self.model.vocab.into_iter().map(token).collect(),
        ))
    }

    pub fn into_gemma4(self) -> (Model, Tokens) {
        (Model::Gemma4 { merges: self.merges() }, self.into_sentencepiece().1)
    }

    fn merges(&self) -> Vec<String> {
        let merges = self.model.merges.iter().map(Merge::parts);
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

    /// SentencePiece merges the pair whose result scores best, so a merge's rank gives that score.
    fn into_sentencepiece(self) -> (Model, Tokens) {
        let prepends = |step: &&Value| match step["type"].as_str() {
            Some("Metaspace") => {
                step["prepend_scheme"] != "never" && step["add_prefix_space"] != false
            }
            kind => kind == Some("Prepend"),
        };
        let stages = [&self.normalizer, &self.pre_tokenizer];
        let space_prefix = stages.into_iter().any(|stage| steps(stage).iter().any(prepends));

        let Bpe { vocab, merges, unk_token, .. } = self.model;
        let mut ranks = HashMap::new();
        for (left, right) in merges.iter().map(Merge::parts) {
            let rank = ranks.len();
            ranks.entry([left, right].concat()).or_insert(rank);
        }
        let token = |(text, id): (String, u32)| {
            let score = -(*ranks.get(&text).unwrap_or(&ranks.len()) as f32);
            let kind = match text.as_bytes() {
                [b'<', b'0', b'x', _, _, b'>'] => Kind::Byte,
                _ if unk_token.as_ref() == Some(&text) => Kind::Unknown,
                _ => Kind::Normal,
            };
            (id, Token { text, kind, score })
        };
        (Model::SentencePiece { space_prefix }, vocab.into_iter().map(token).collect())
    }
}
