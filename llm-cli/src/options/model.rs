//! Which model to open, and how to run it.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use siskin_ggml::Gguf;
use siskin_ggml::cpu;
use siskin_llm::{Model, ModelBuilder, Tokenizer};

use super::compatibility::{self, DeviceOptions};
use super::{ThreadOptions, WrongUsage};
use crate::builder::set;
use crate::locate::locate;
use crate::terminal::progress;

#[derive(clap::Args)]
pub struct ModelFile {
    /// A GGUF file or any of its shards, a hub-style folder, or hf:OWNER/REPO[:TYPE]
    #[arg(short, long, required_unless_present = "hf_repo")]
    model: Option<PathBuf>,

    /// Also -hf. The same as -m hf:OWNER/REPO[:TYPE]
    #[arg(long, value_name = "OWNER/REPO[:TYPE]")]
    hf_repo: Option<String>,

    /// Also -hff. The GGUF file of that repository, instead of a type
    #[arg(long, value_name = "FILE", requires = "hf_repo", conflicts_with = "model")]
    hf_file: Option<PathBuf>,
}

impl ModelFile {
    /// The GGUF file, which is first downloaded or converted if need be.
    pub fn path(&self) -> Result<PathBuf> {
        locate(&self.name()?)
    }

    /// The model, as `-m` alone would name it.
    fn name(&self) -> Result<PathBuf> {
        let Some(repository) = &self.hf_repo else {
            return Ok(self.model.clone().ok_or(WrongUsage("no model: give -m or -hf"))?);
        };
        // Model cards from before `--hf-file` name the repository's file with `-m`.
        let is_local = self.model.as_ref().is_some_and(|it| it.exists() || it.iter().count() > 1);
        ensure!(!is_local, WrongUsage("-m and -hf each name a model; give one"));
        Ok(hub_name(repository, self.hf_file.as_deref().or(self.model.as_deref())))
    }

    /// Opens the file and its tokenizer, and reads no weights.
    pub fn open_tokenizer(&self) -> Result<(Gguf, Tokenizer)> {
        let file = Gguf::open(self.path()?)?;
        let tokenizer = Tokenizer::from_gguf(&file)?;
        Ok((file, tokenizer))
    }
}

/// What `-m` calls a model on the hub. A file overrides the type.
pub fn hub_name(repository: &str, file: Option<&Path>) -> PathBuf {
    let name = repository.strip_prefix("hf:").unwrap_or(repository);
    let Some(file) = file else { return format!("hf:{name}").into() };
    let untyped = name.rsplit_once(':').map_or(name, |(untyped, _)| untyped);
    format!("hf:{untyped}:{}", file.display()).into()
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    #[command(flatten)]
    pub file: ModelFile,

    /// The most tokens that a conversation may hold [default: the trained length]
    #[arg(short, long, value_name = "N")]
    ctx_size: Option<usize>,

    /// The most tokens evaluated at once
    #[arg(short, long, value_name = "N")]
    batch_size: Option<NonZeroUsize>,

    /// Also -ub. A further limit on -b
    #[arg(long, value_name = "N", help_heading = compatibility::HEADING)]
    ubatch_size: Option<NonZeroUsize>,

    #[command(flatten)]
    threads: ThreadOptions,

    /// Keep the packed weights in this folder and map them: later loads are faster, and the weights
    /// count as file pages
    #[arg(long, value_name = "DIR")]
    packed_cache: Option<PathBuf>,

    #[command(flatten)]
    device: DeviceOptions,
}

impl ModelOptions {
    /// To llama.cpp, and so to us, `-c 0` asks for the default.
    pub fn context_size(&self) -> Option<usize> {
        self.ctx_size.filter(|&size| size > 0)
    }

    pub fn builder(&self, kernels: Option<&str>) -> ModelBuilder {
        self.device.warn();
        let batch_size = self.batch_size.into_iter().chain(self.ubatch_size).min();
        let mut builder = Model::builder().on_progress(progress::loading());
        builder = set(builder, ModelBuilder::kernels, kernels);
        builder = set(builder, ModelBuilder::context_size, self.context_size());
        builder = set(builder, ModelBuilder::batch_size, batch_size.map(usize::from));
        builder = set(builder, ModelBuilder::threads, self.threads.count());
        builder = set(builder, ModelBuilder::packed_cache, self.packed_cache.clone());
        set(builder, ModelBuilder::cpu_mask, self.threads.cpu_mask.clone())
    }
}

/// Refuses a tier that this CPU lacks, before anything is downloaded for it.
pub fn check_kernels(name: &str) -> Result<()> {
    let tiers = cpu::tiers();
    ensure!(tiers.contains(&name), "this CPU has no tier {name:?}; it has {}", tiers.join(", "));
    Ok(())
}
