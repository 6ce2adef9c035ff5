//! All that `run`, `chat` and `serve` need to answer.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use siskin_ggml::Gguf;
use siskin_llm::{CacheGroup, Chat, ErrorKind, ModelBuilder, Sampling};

use super::draft::share_budget;
use super::pictures::{PictureOptions, Projector};
use super::{
    DraftOptions, Hardware, ModelOptions, SamplingOptions, TemplateOptions, WrongUsage,
    compatibility,
};
use crate::builder::set;
use crate::engine::Engine;
use crate::locate::locate;
use crate::terminal;

#[derive(clap::Args)]
pub struct AnswerOptions {
    #[command(flatten)]
    pub model: ModelOptions,

    #[command(flatten)]
    pictures: PictureOptions,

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

/// The options once they have been checked, with their files downloaded.
#[derive(Clone)]
pub struct Located {
    pub path: PathBuf,
    draft_path: Option<PathBuf>,
    projector: Option<Projector>,
    sampling: Sampling,
    replacement: Option<String>,
    chat_defaults: Option<Chat>,
}

impl Located {
    pub fn has_projector(&self) -> bool {
        self.projector.is_some()
    }

    /// Whether any flag was given that only generating has a use for.
    pub fn has_answer_flags(&self) -> bool {
        let has_files =
            self.draft_path.is_some() || self.projector.as_ref().is_some_and(|it| it.is_named);
        has_files
            || self.sampling != Sampling::new()
            || self.replacement.is_some()
            || self.chat_defaults.is_some()
    }
}

impl AnswerOptions {
    pub fn load(
        &self,
        hardware: &Hardware,
        share_prefixes: bool,
        expects_pictures: bool,
    ) -> Result<(Engine, Origin)> {
        self.model.file.expect_one()?;
        let located = self.locate_all(expects_pictures)?.remove(0);
        let file = Gguf::open(&located.path)?;
        self.load_located(located, &file, hardware, &|it| it.share_prefixes(share_prefixes))
    }

    /// One for each model that was named.
    pub fn locate_all(&self, expects_pictures: bool) -> Result<Vec<Located>> {
        // Whatever can be wrong with the arguments is found before a download or a long load.
        let sampling = self.sampling.sampling()?;
        let (replacement, chat_defaults) =
            (self.template.replacement()?, self.template.defaults()?);

        let names = self.model.file.names()?;
        let is_for_one =
            self.model.has_adapters() || self.pictures.is_named() || self.draft.has_model();
        ensure!(
            names.len() == 1 || !is_for_one,
            WrongUsage(
                "--lora, --mmproj and --model-draft each belong to one model, but there are several"
            )
        );
        let locate_one = |name: &PathBuf| {
            let (path, draft_path) = (locate(name)?, self.draft.path()?);
            // The files beside a hub model's, or a folder's, belong to it.
            let looks = expects_pictures && cfg!(feature = "vision") && !name.is_file();
            let projector = self.pictures.projector(looks.then_some(&path))?;
            let (sampling, replacement, chat_defaults) =
                (sampling.clone(), replacement.clone(), chat_defaults.clone());
            Ok(Located { path, draft_path, projector, sampling, replacement, chat_defaults })
        };
        names.iter().map(locate_one).collect()
    }

    pub fn load_located(
        &self,
        located: Located,
        file: &Gguf,
        hardware: &Hardware,
        adjust: &dyn Fn(ModelBuilder) -> ModelBuilder,
    ) -> Result<(Engine, Origin)> {
        let Located { path, draft_path, projector, sampling, replacement, chat_defaults } = located;
        let builders = [self.model.builder(hardware), self.model.without_adapters(hardware)];
        let [mut builder, mut draft_builder] = builders.map(adjust);
        // A draft model has a share of the budget to itself.
        draft_builder = draft_builder.cache_group(&CacheGroup::new());
        if let Some((bytes, draft_path)) = self.model.cache_memory.zip(draft_path.as_deref()) {
            let [own, draft] = share_budget(bytes, [&path, draft_path])?;
            (builder, draft_builder) =
                (builder.cache_memory(own), draft_builder.cache_memory(draft));
        }
        let started = Instant::now();
        let builder = builder.draft_head(self.draft.uses_head());
        let builder = set(builder, ModelBuilder::chat_template, replacement);
        let seeing =
            projector.map(|it| (self.pictures.apply(builder.clone(), &it).load(file), it.is_named));
        let model = match seeing {
            // A projector that nobody asked for must not keep a model from reading text.
            Some((Err(error), false)) if error.kind() != ErrorKind::OutOfMemory => {
                builder.load(file).inspect(|_| {
                    terminal::warning(format_args!("the model will read only text: {error}"))
                })?
            }
            Some((model, _)) => model?,
            None => builder.load(file)?,
        };
        let draft = self.draft.load(&model, draft_path.as_deref(), draft_builder)?;
        let template_file = self.template.file_name().unwrap_or_else(|| path.display().to_string());
        let origin = Origin { path, template_file, load_time: started.elapsed() };
        Ok((Engine { model, chat_defaults, sampling, draft }, origin))
    }
}
