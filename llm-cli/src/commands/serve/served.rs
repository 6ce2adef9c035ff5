//! A model behind the routes. Its file says which of them it answers.

use std::path::Path;

use anyhow::ensure;
use siskin_ggml::Gguf;
use siskin_llm::{
    CacheStats, Context, Embedder, ModelBuilder, ModelInfo, ModelKind, Reranker, Scheduler,
    SchedulerOptions, Tokenizer,
};

use super::catalogue::Shared;
use super::error::{ApiError, Result};
use super::{Args, Limits};
use crate::builder::set;
use crate::engine::Engine;
use crate::options::{Hardware, Located};
use crate::terminal;

/// What is known of a model before it is loaded.
pub struct Listing {
    pub name: String,
    pub kind: ModelKind,
    /// Of its weights.
    pub bytes: u64,
    pub context_size: usize,
    located: Located,
}

impl Listing {
    pub fn new(args: &Args, located: Located, alias: Option<&String>) -> anyhow::Result<Self> {
        let stem = located.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let file = Gguf::open(&located.path)?;
        let (kind, info) = (ModelKind::of(&file), ModelInfo::read(&file)?);
        ensure!(
            !args.embeddings || kind == ModelKind::Embedder,
            "{stem} is not an embedding model"
        );
        ensure!(!args.reranking || kind == ModelKind::Reranker, "{stem} is not a reranker");
        let context_size = args.answer.model.context_size().unwrap_or(info.trained_context());
        let name = alias.cloned().unwrap_or(stem);
        Ok(Self { name, kind, bytes: info.weight_bytes(), context_size, located })
    }

    pub fn has_projector(&self) -> bool {
        self.located.has_projector()
    }
}

pub struct Served {
    pub name: String,
    pub file_name: String,
    model: Loaded,
}

enum Loaded {
    Generator(Box<Generator>),
    Embedder(Embedder),
    Reranker(Reranker),
}

pub struct Generator {
    pub engine: Engine,
    pub scheduler: Scheduler,
}

impl Served {
    /// It is one of `count` models.
    pub fn load(
        args: &Args,
        hardware: &Hardware,
        listing: &Listing,
        shared: &Shared,
        count: usize,
    ) -> anyhow::Result<Self> {
        let (located, file) = (&listing.located, Gguf::open(&listing.located.path)?);
        let share = |builder: ModelBuilder| {
            set(builder.cache_group(&shared.caches), ModelBuilder::context, shared.context.clone())
        };
        let builder = || {
            let has_flags = located.has_answer_flags()
                || args.session_dir.is_some()
                || args.limits.predict.is_some();
            if has_flags && count == 1 {
                terminal::warning("this model generates no text, so the flags for that are unused");
            }
            share(args.answer.model.builder(hardware))
        };
        let model = match listing.kind {
            ModelKind::Embedder => Loaded::Embedder(builder().load_embedder(&file)?),
            ModelKind::Reranker => Loaded::Reranker(builder().load_reranker(&file)?),
            _ => {
                let adjust = |builder| share(builder).share_prefixes(true);
                let (engine, _) =
                    args.answer.load_located(located.clone(), &file, hardware, &adjust)?;
                let Limits { parallel, queue, .. } = args.limits;
                let options = SchedulerOptions::new().parallel(parallel.get()).queue(queue);
                let own = |folder: &Path| match count {
                    1 => folder.into(),
                    _ => folder.join(listing.name.replace(['/', '\\', ':'], "+")),
                };
                let options = set(
                    options,
                    SchedulerOptions::session_dir,
                    args.session_dir.as_deref().map(own),
                );
                let options = options
                    .session_dir_size(args.session_dir_size.unwrap_or(4 << 30) / count as u64);
                let scheduler = Scheduler::new(&engine.model, &options)?;
                Loaded::Generator(Box::new(Generator { engine, scheduler }))
            }
        };
        let file_name = located.path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { name: listing.name.clone(), file_name, model })
    }

    pub fn context(&self) -> &Context {
        match &self.model {
            Loaded::Generator(generator) => generator.engine.model.context(),
            Loaded::Embedder(embedder) => embedder.context(),
            Loaded::Reranker(reranker) => reranker.context(),
        }
    }

    pub fn cache_stats(&self) -> Option<CacheStats> {
        self.generator().ok().map(|it| it.engine.model.cache_stats())
    }

    pub fn generator(&self) -> Result<&Generator> {
        if let Loaded::Generator(generator) = &self.model {
            Ok(generator)
        } else {
            Err(self.wrong_route())
        }
    }

    pub fn embedder(&self) -> Result<&Embedder> {
        if let Loaded::Embedder(embedder) = &self.model {
            Ok(embedder)
        } else {
            Err(self.wrong_route())
        }
    }

    pub fn reranker(&self) -> Result<&Reranker> {
        if let Loaded::Reranker(reranker) = &self.model {
            Ok(reranker)
        } else {
            Err(self.wrong_route())
        }
    }

    pub fn reads_pictures(&self) -> bool {
        self.generator().is_ok_and(|it| it.engine.model.reads_pictures())
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        match &self.model {
            Loaded::Generator(generator) => generator.engine.model.tokenizer(),
            Loaded::Embedder(embedder) => embedder.tokenizer(),
            Loaded::Reranker(reranker) => reranker.tokenizer(),
        }
    }

    pub fn token_limit(&self) -> usize {
        match &self.model {
            Loaded::Generator(generator) => generator.engine.model.token_limit(),
            Loaded::Embedder(embedder) => embedder.token_limit(),
            Loaded::Reranker(reranker) => reranker.token_limit(),
        }
    }

    fn wrong_route(&self) -> ApiError {
        ApiError::invalid(match &self.model {
            Loaded::Generator(_) => "the model generates text, and cannot embed or rerank",
            Loaded::Embedder(_) => "this is an embedding model, which answers only /v1/embeddings",
            Loaded::Reranker(_) => "this is a reranker, which answers only /v1/rerank",
        })
    }
}
