//! Gathers a folder's tokens, special tokens and chat templates into GGUF's `tokenizer.` keys.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;
use serde_json::Value;
use siskin_ggml::GgufWriter;

use super::{
    framing::Framing,
    json::{self, Json},
    sentencepiece,
    settings::Settings,
    templates::Templates,
    tokenizer_json::TokenizerJson,
    tokens::{AddedToken, Kind, Model, Token, Tokens},
};
use crate::{
    Result,
    files::{AtPath, invalid},
    tokenizer::COMPOSES,
};

pub(super) struct Vocabulary {
    model: Model,
    tokens: Tokens,
    adds_bos: bool,
    /// That of an embedding model or a reranker.
    framing: Option<Framing>,
    /// GGUF's name for a role, such as `eos`, and the token that has it.
    roles: Vec<(&'static str, u32)>,
    /// The tokens that are never to be generated.
    suppressed: Vec<i32>,
    templates: Templates,
}

impl Vocabulary {
    pub fn read(
        folder: &Path,
        settings: &Settings,
        config: &Json,
        generation: &Json,
    ) -> Result<Self> {
        let options = Json::read(&folder.join("tokenizer_config.json"))?;
        let path = folder.join("tokenizer.json");
        let mut json = json::read::<TokenizerJson>(&path)?;
        let adds_bos = options.get("add_bos_token")?;
        let adds_bos = adds_bos.unwrap_or(json.as_ref().is_none_or(TokenizerJson::adds_bos));
        let framing = json.as_ref().filter(|_| settings.encodes()).map(TokenizerJson::framing);
        let mut added = older_added_tokens(folder, &options)?;
        added.extend(json.iter_mut().flat_map(|json| json.added_tokens.drain(..)));

        // Only `tokenizer.model` has SentencePiece's own scores.
        let is_gemma4 = settings.architecture == "gemma4";
        let original = match &json {
            Some(json) if json.is_byte_level() || !json.is_bpe() || is_gemma4 => None,
            _ => sentencepiece::read(&folder.join("tokenizer.model"))?,
        };
        let (mut model, tokens) = match (original, json) {
            (Some(original), _) => original,
            (None, Some(json)) if is_gemma4 => json.into_gemma4().at(&path)?,
            (None, Some(json)) => json
                .into_vocabulary(|| json::read_text(&path).map(Option::unwrap_or_default))
                .at(&path)?,
            (None, None) => {
                let cause = "the folder has neither tokenizer.json nor tokenizer.model";
                return Err(invalid(format!("{cause}; copy one from the model's source")))
                    .at(folder);
            }
        };
        if let Model::SentencePiece { space_prefix } = &mut model {
            *space_prefix = options.get("add_prefix_space")?.unwrap_or(*space_prefix);
        }

        let templates = Templates::read(folder, &options)?;
        let suppressed = generation.get("suppress_tokens")?.or(config.get("suppress_tokens")?);
        let suppressed = suppressed.unwrap_or_default();
        let mut vocabulary =
            Self { model, tokens, adds_bos, framing, roles: Vec::new(), suppressed, templates };
        added.into_iter().for_each(|token| vocabulary.add(token));
        let spellings = Json::read(&folder.join("special_tokens_map.json"))?;
        vocabulary.find_roles(&[&options, &spellings], &[generation, config])?;
        let unknown = vocabulary.tokens.iter().find(|(_, token)| token.kind == Kind::Unknown);
        if let (Model::Pipeline(_), Some((&id, _))) = (&vocabulary.model, unknown) {
            vocabulary.roles.push(("unknown", id));
        }
        Ok(vocabulary)
    }

    pub fn has_pipeline(&self) -> bool {
        matches!(self.model, Model::Pipeline(_))
    }

    fn add(&mut self, AddedToken { id, content: text, special }: AddedToken) {
        // Some models leave control tokens unmarked, and a user's text could then make them.
        let brackets = [("<|", "|>"), ("<｜", "｜>"), ("<unused", ">")];
        let looks_special = brackets.iter().any(|(a, z)| text.starts_with(a) && text.ends_with(z));
        let (kind, score) = match self.tokens.get(&id) {
            Some(old) if matches!(old.kind, Kind::Unknown | Kind::Byte) => return,
            old => (old.map(|old| old.kind), old.map_or(0.0, |old| old.score)),
        };
        let is_control = special || looks_special || kind == Some(Kind::Control);
        let kind = if is_control { Kind::Control } else { Kind::UserDefined };
        self.tokens.insert(id, Token { text, kind, score });
    }

    /// The tokenizer's files spell the special tokens, and the model's give their ids.
    fn find_roles(&mut self, spellings: &[&Json], configs: &[&Json]) -> Result<()> {
        for (theirs, ours) in
            [("bos", "bos"), ("eos", "eos"), ("unk", "unknown"), ("pad", "padding")]
        {
            let mut ids = Vec::new();
            for file in spellings {
                let entry = file.get::<Value>(&format!("{theirs}_token"))?.unwrap_or_default();
                let spelling = entry.as_str().or(entry["content"].as_str());
                let found = self.tokens.iter().find(|(_, token)| Some(&*token.text) == spelling);
                ids.extend(found.map(|(&id, _)| id));
            }
            for file in configs {
                let entry = file.get::<Value>(&format!("{theirs}_token_id"))?.unwrap_or_default();
                let listed = entry.as_array().map_or(std::slice::from_ref(&entry), Vec::as_slice);
                ids.extend(listed.iter().filter_map(|id| u32::deserialize(id).ok()));
            }
            ids.retain(|id| self.tokens.contains_key(id));
            // A model may have several end tokens, and GGUF has room for three.
            let roles = if ours == "eos" { &["eos", "eot", "eom"][..] } else { &[ours] };
            for role in roles {
                let Some(&first) = ids.first() else { break };
                self.roles.push((role, first));
                ids.retain(|&id| id != first);
            }
        }
        Ok(())
    }

    /// Sets the keys for a model whose embedding has `count` rows.
    pub fn describe(mut self, count: usize, metadata: &mut GgufWriter) -> Result<()> {
        const MAX_TOKENS: usize = 1 << 22;
        // An added token that has no row, such as an image's placeholder, is only left out.
        let mut rowless = self.tokens.range(count.min(MAX_TOKENS) as u32..);
        if count > MAX_TOKENS || rowless.any(|(_, token)| token.kind == Kind::Normal) {
            let known = self.tokens.len();
            return Err(invalid(format!(
                "the tokenizer has {known} tokens and the weights {count}, so they are not one model's"
            )));
        }
        let unused = |id| Token { text: format!("[PAD{id}]"), kind: Kind::Unused, score: -1e4 };
        let mut tokens: Vec<_> = (0..count as u32)
            .map(|id| self.tokens.remove(&id).unwrap_or_else(|| unused(id)))
            .collect();

        match self.model {
            Model::ByteLevel { pattern, merges, composes } => {
                if composes {
                    metadata.set(COMPOSES, true);
                }
                metadata.set("tokenizer.ggml.model", "gpt2").set("tokenizer.ggml.pre", pattern);
                metadata.set("tokenizer.ggml.merges", merges);
            }
            Model::Pipeline(pipeline) => pipeline.describe(&mut tokens, metadata),
            Model::Gemma4 { merges } => {
                metadata.set("tokenizer.ggml.model", "gemma4").set("tokenizer.ggml.merges", merges);
                metadata.set("tokenizer.ggml.add_space_prefix", false);
                self.adds_bos = true;
            }
            Model::SentencePiece { space_prefix } => {
                // These are sought in the text before its spaces are replaced.
                for token in tokens.iter_mut().filter(|token| token.kind == Kind::UserDefined) {
                    token.text = token.text.replace('▁', " ");
                }
                let scores: Vec<_> = tokens.iter().map(|token| token.score).collect();
                metadata.set("tokenizer.ggml.model", "llama").set("tokenizer.ggml.pre", "default");
                metadata.set("tokenizer.ggml.scores", scores);
                metadata.set("tokenizer.ggml.add_space_prefix", space_prefix);
            }
        }
        let (texts, kinds): (Vec<_>, Vec<_>) =
            tokens.into_iter().map(|token| (token.text, token.kind as i32)).unzip();
        metadata.set("tokenizer.ggml.tokens", texts).set("tokenizer.ggml.token_type", kinds);
        metadata.set("tokenizer.ggml.add_bos_token", self.adds_bos);
        for (role, id) in self.roles.into_iter().filter(|&(_, id)| (id as usize) < count) {
            metadata.set(&format!("tokenizer.ggml.{role}_token_id"), id);
        }
        self.framing.into_iter().for_each(|framing| framing.describe(metadata));
        if !self.suppressed.is_empty() {
            metadata.set("tokenizer.ggml.suppress_tokens", self.suppressed);
        }
        self.templates.describe(metadata);
        Ok(())
    }
}

/// The added tokens that folders list outside `tokenizer.json`, from the oldest place to the newest.
fn older_added_tokens(folder: &Path, options: &Json) -> Result<Vec<AddedToken>> {
    let oldest = json::read::<BTreeMap<String, u32>>(&folder.join("added_tokens.json"))?;
    let oldest = oldest.into_iter().flatten();
    let newer = options.get::<BTreeMap<u32, AddedToken>>("added_tokens_decoder")?;
    Ok((oldest.map(|(content, id)| AddedToken { id, content, special: false }))
        .chain(newer.into_iter().flatten().map(|(id, token)| AddedToken { id, ..token }))
        .collect())
}
