//! The tokenizers that the `tokenizers` crate runs. WordPiece and Unigram have llama.cpp's keys, and
//! their other stages as JSON too. Any other is kept whole, and llama.cpp cannot read it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use siskin_ggml::GgufWriter;

use super::tokenizer_json::steps;
use super::tokens::{Kind, Token};
use crate::tokenizer::{NORMALIZER, PRE_TOKENIZER, TOKENIZER_JSON};

pub(super) struct Pipeline {
    pub kind: PipelineKind,
    pub normalizer: Value,
    pub pre_tokenizer: Value,
    pub adds_space: bool,
}

pub(super) enum PipelineKind {
    WordPiece,
    Unigram,
    Other { json: String, is_byte_level: bool },
}

impl Pipeline {
    pub fn describe(self, tokens: &mut [Token], metadata: &mut GgufWriter) {
        let Self { kind, normalizer, pre_tokenizer, adds_space } = self;
        let step = |stage: &Value, name: &str| {
            steps(stage).into_iter().find(|step| step["type"] == name).cloned()
        };
        metadata.set("tokenizer.ggml.add_space_prefix", adds_space);
        match kind {
            PipelineKind::Other { json, is_byte_level } => {
                let spelling = if is_byte_level { "byte-level" } else { "metaspace" };
                metadata
                    .set("tokenizer.ggml.model", "huggingface")
                    .set("tokenizer.ggml.pre", spelling);
                metadata.set(TOKENIZER_JSON, json);
                return;
            }
            PipelineKind::WordPiece => {
                for token in tokens.iter_mut().filter(|token| token.kind == Kind::Normal) {
                    token.text = token
                        .text
                        .strip_prefix("##")
                        .map_or_else(|| format!("▁{}", token.text), String::from);
                }
                let own = step(&normalizer, "BertNormalizer").unwrap_or_default();
                metadata.set("tokenizer.ggml.model", "bert");
                metadata.set("tokenizer.ggml.normalizer.lowercase", own["lowercase"] == true);
            }
            PipelineKind::Unigram => {
                metadata
                    .set("tokenizer.ggml.model", "t5")
                    .set("tokenizer.ggml.remove_extra_whitespaces", true);
                metadata.set(
                    "tokenizer.ggml.scores",
                    Vec::from_iter(tokens.iter().map(|token| token.score)),
                );
                let own = step(&normalizer, "Precompiled").unwrap_or_default();
                if let Some(Ok(map)) =
                    own["precompiled_charsmap"].as_str().map(|map| STANDARD.decode(map))
                {
                    metadata.set("tokenizer.ggml.precompiled_charsmap", map);
                }
            }
        }
        metadata
            .set(NORMALIZER, normalizer.to_string())
            .set(PRE_TOKENIZER, pre_tokenizer.to_string());
    }
}
