//! All that `run`, `chat` and `serve` need to answer.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use siskin_llm::ModelBuilder;

use super::draft::share_budget;
use super::{
    DraftOptions, Hardware, ModelOptions, SamplingOptions, TemplateOptions, compatibility,
};
use crate::builder::set;
use crate::engine::Engine;

#[derive(clap::Args)]
pub struct AnswerOptions {
    #[command(flatten)]
    model: ModelOptions,

    #[command(flatten)]
    template: TemplateOptions,

    #[command(flatten)]
    sampling: SamplingOptions,

    #[command(flatten)]
    draft: DraftOptions,

    /// Chat templates are always Jinja
    #[arg(long = "jinja", help_heading = compatibility::HEADING)]
    _jinja: bool,
}

/// Where an [`Engine`] came from.
pub struct Origin {
    pub path: PathBuf,
    /// The file to blame for the template's faults.
    pub template_file: String,
    /// Without any download.
    pub load_time: Duration,
}

impl AnswerOptions {
    pub fn load(&self, hardware: &Hardware, share_prefixes: bool) -> Result<(Engine, Origin)> {
        // Whatever can be wrong with the arguments is found before a download or a long load.
        let sampling = self.sampling.sampling()?;
        let (replacement, chat_defaults) =
            (self.template.replacement()?, self.template.defaults()?);

        let (path, draft_path) = (self.model.file.path()?, self.draft.path()?);
        let builders = [self.model.builder(hardware), self.model.without_adapters(hardware)];
        let [mut builder, mut draft_builder] = builders.map(|it| it.share_prefixes(share_prefixes));
        if let Some((bytes, draft_path)) = self.model.cache_memory.zip(draft_path.as_deref()) {
            let [own, draft] = share_budget(bytes, [&path, draft_path])?;
            (builder, draft_builder) =
                (builder.cache_memory(own), draft_builder.cache_memory(draft));
        }
        let started = Instant::now();
        let builder = builder.draft_head(self.draft.uses_head());
        let model = set(builder, ModelBuilder::chat_template, replacement).open(&path)?;
        let draft = self.draft.load(&model, draft_path.as_deref(), draft_builder)?;
        let template_file = self.template.file_name().unwrap_or_else(|| path.display().to_string());
        let origin = Origin { path, template_file, load_time: started.elapsed() };
        Ok((Engine { model, chat_defaults, sampling, draft }, origin))
    }
}
