//! The model behind the routes. Its file says which of them it answers.

use anyhow::ensure;
use siskin_ggml::Gguf;
use siskin_llm::{Embedder, ModelKind, Reranker, Scheduler, SchedulerOptions, Tokenizer};

use super::error::{ApiError, Result};
use super::{Args, Limits};
use crate::builder::set;
use crate::engine::Engine;
use crate::options::Hardware;
use crate::terminal;

pub enum Served {
    Generator(Box<Generator>),
    Embedder(Embedder),
    Reranker(Reranker),
}

pub struct Generator {
    pub engine: Engine,
    pub scheduler: Scheduler,
}

impl Served {
    /// It also gives the stem of the model's file.
    pub fn load(args: &Args, hardware: &Hardware) -> anyhow::Result<(Self, String)> {
        let located = args.answer.locate(true)?;
        let stem = located.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let file = Gguf::open(&located.path)?;
        let kind = ModelKind::of(&file);
        ensure!(
            !args.embeddings || kind == ModelKind::Embedder,
            "{stem} is not an embedding model"
        );
        ensure!(!args.reranking || kind == ModelKind::Reranker, "{stem} is not a reranker");
        let builder = || {
            if located.has_answer_flags()
                || args.session_dir.is_some()
                || args.limits.predict.is_some()
            {
                terminal::warning("this model generates no text, so the flags for that are unused");
            }
            args.answer.model.builder(hardware)
        };
        let served = match kind {
            ModelKind::Embedder => Self::Embedder(builder().load_embedder(&file)?),
            ModelKind::Reranker => Self::Reranker(builder().load_reranker(&file)?),
            _ => {
                let (engine, _) = args.answer.load_located(located, &file, hardware, true)?;
                let Limits { parallel, queue, .. } = args.limits;
                let mut options = SchedulerOptions::new().parallel(parallel.get()).queue(queue);
                options = set(options, SchedulerOptions::session_dir, args.session_dir.clone());
                options = set(options, SchedulerOptions::session_dir_size, args.session_dir_size);
                let scheduler = Scheduler::new(&engine.model, &options)?;
                Self::Generator(Box::new(Generator { engine, scheduler }))
            }
        };
        Ok((served, stem))
    }

    pub fn generator(&self) -> Result<&Generator> {
        if let Self::Generator(generator) = self { Ok(generator) } else { Err(self.wrong_route()) }
    }

    pub fn embedder(&self) -> Result<&Embedder> {
        if let Self::Embedder(embedder) = self { Ok(embedder) } else { Err(self.wrong_route()) }
    }

    pub fn reranker(&self) -> Result<&Reranker> {
        if let Self::Reranker(reranker) = self { Ok(reranker) } else { Err(self.wrong_route()) }
    }

    pub fn reads_pictures(&self) -> bool {
        self.generator().is_ok_and(|it| it.engine.model.reads_pictures())
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        match self {
            Self::Generator(generator) => generator.engine.model.tokenizer(),
            Self::Embedder(embedder) => embedder.tokenizer(),
            Self::Reranker(reranker) => reranker.tokenizer(),
        }
    }

    pub fn token_limit(&self) -> usize {
        match self {
            Self::Generator(generator) => generator.engine.model.token_limit(),
            Self::Embedder(embedder) => embedder.token_limit(),
            Self::Reranker(reranker) => reranker.token_limit(),
        }
    }

    fn wrong_route(&self) -> ApiError {
        ApiError::invalid(match self {
            Self::Generator(_) => "the model generates text, and cannot embed or rerank",
            Self::Embedder(_) => "this is an embedding model, which answers only /v1/embeddings",
            Self::Reranker(_) => "this is a reranker, which answers only /v1/rerank",
        })
    }
}
