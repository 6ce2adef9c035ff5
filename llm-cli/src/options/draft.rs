//! Speculative decoding.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use siskin_ggml::Gguf;
use siskin_llm::{Draft, Model, ModelBuilder, ModelInfo};

use super::model::hub_name;
use crate::builder::set;
use crate::locate::locate;

#[derive(clap::Args)]
#[command(next_help_heading = "Drafting (guessing tokens ahead, for speed)")]
pub struct DraftOptions {
    /// Do not guess, from text that repeats the context or with the model's own draft head
    #[arg(long, conflicts_with_all = ["model_draft", "hf_repo_draft", "draft_max", "draft_p_min"])]
    no_draft: bool,

    /// Also guess with this much smaller model of the same family
    #[arg(long, alias = "spec-draft-model", value_name = "MODEL")]
    model_draft: Option<PathBuf>,

    /// The same as --model-draft hf:OWNER/REPO[:TYPE]
    #[arg(long, alias = "spec-draft-hf", value_name = "OWNER/REPO[:TYPE]")]
    #[arg(conflicts_with = "model_draft")]
    hf_repo_draft: Option<String>,

    /// The most tokens to guess for one pass [default: 15]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..64))]
    #[arg(aliases = ["draft", "draft-n", "spec-draft-n-max"])]
    draft_max: Option<u8>,

    /// Guess only tokens with more than this chance [default: by model and CPU, from 0.3]
    #[arg(long, alias = "spec-draft-p-min", value_name = "P", value_parser = chance)]
    draft_p_min: Option<f32>,
}

fn chance(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|p| (0.0..=1.0).contains(p)).ok_or("expected a number from 0 to 1")
}

impl DraftOptions {
    /// The draft model's file, which is first downloaded or converted if need be.
    pub fn path(&self) -> Result<Option<PathBuf>> {
        let on_hub = self.hf_repo_draft.as_ref().map(|repository| hub_name(repository, None));
        self.model_draft.as_ref().or(on_hub.as_ref()).map(|name| locate(name)).transpose()
    }

    /// Whether the model's own head is to guess, if it has one.
    pub fn uses_head(&self) -> bool {
        !self.no_draft && !self.has_model()
    }

    pub fn has_model(&self) -> bool {
        self.model_draft.is_some() || self.hf_repo_draft.is_some()
    }

    /// How to draft for `model`, if at all. A draft model is loaded as that was, on its device
    /// and threads.
    pub fn load(
        &self,
        model: &Model,
        path: Option<&Path>,
        builder: ModelBuilder,
    ) -> Result<Option<Draft>> {
        let draft = match path {
            _ if self.no_draft => return Ok(None),
            None => Draft::ngrams(),
            Some(path) => {
                let small = builder.context(model.context().clone()).open(path)?;
                Draft::model(model, &small).with_context(|| path.display().to_string())?
            }
        };
        let draft = set(draft, Draft::min_chance, self.draft_p_min);
        Ok(Some(set(draft, Draft::max_tokens, self.draft_max.map(usize::from))))
    }
}

/// Shares a budget between a model and its draft model, so that both hold about as many tokens.
pub fn share_budget(bytes: u64, paths: [&Path; 2]) -> Result<[u64; 2]> {
    const USUAL_TOKENS: usize = 4096;
    let need = |path| -> Result<u128> {
        Ok(ModelInfo::read(&Gguf::open(path)?)?.state_bytes(USUAL_TOKENS).into())
    };
    let (model, draft) = (need(paths[0])?, need(paths[1])?);
    let share = (u128::from(bytes) * draft / (model + draft).max(1)) as u64;
    Ok([bytes - share, share])
}
