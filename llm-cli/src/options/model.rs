//! Which model to open, and how to run it.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use siskin_ggml::Gguf;
use siskin_llm::{CacheType, Model, ModelBuilder, Tokenizer};

use super::compatibility::{self, FlashAttention};
use super::{Hardware, ThreadOptions, WrongUsage, size};
use crate::builder::set;
use crate::gpus::ChildProcess;
use crate::locate::locate;
use crate::terminal::progress;

#[derive(clap::Args)]
pub struct ModelFile {
    /// A GGUF file or any of its shards, a hub-style folder, or hf:OWNER/REPO[:TYPE]. `serve` takes several
    #[arg(short, long, required_unless_present = "hf_repo")]
    model: Vec<PathBuf>,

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
        self.expect_one()?;
        locate(&self.names()?[0])
    }

    pub fn expect_one(&self) -> Result<()> {
        ensure!(
            self.model.len() < 2,
            WrongUsage("--model is given twice, and only `serve` takes several")
        );
        Ok(())
    }

    /// The models, as `-m` alone would name them. There is at least one.
    pub fn names(&self) -> Result<Vec<PathBuf>> {
        let Some(repository) = &self.hf_repo else {
            ensure!(!self.model.is_empty(), WrongUsage("no model: give -m or -hf"));
            return Ok(self.model.clone());
        };
        // Model cards from before `--hf-file` name the repository's file with `-m`.
        let is_local = self.model.iter().any(|it| it.exists() || it.iter().count() > 1);
        ensure!(
            !is_local && self.model.len() < 2,
            WrongUsage("-m and -hf each name a model; give one")
        );
        Ok(vec![hub_name(
            repository,
            self.hf_file.as_ref().or(self.model.first()).map(PathBuf::as_path),
        )])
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

    /// A LoRA adapter: a GGUF file or a PEFT folder. May be repeated
    #[arg(long, value_name = "FILE")]
    lora: Vec<PathBuf>,

    /// The same, with a scale other than 1. These come after those of --lora
    #[arg(long, value_name = "FILE:SCALE", value_parser = scaled_adapter)]
    lora_scaled: Vec<(PathBuf, f32)>,

    /// Also -ctk. How the KV cache stores keys: f16, q8_0 or q4_0
    #[arg(long, value_name = "TYPE", default_value = "f16")]
    cache_type_k: CacheType,

    /// Also -ctv. How it stores values
    #[arg(long, value_name = "TYPE", default_value = "f16")]
    cache_type_v: CacheType,

    /// The most memory for all keys, values and checkpoints, such as 512M or 4G [default: three
    /// quarters of what the weights leave]
    #[arg(long, value_name = "SIZE", value_parser = size::bytes)]
    pub cache_memory: Option<u64>,

    /// Leave a mixture of experts in its file, and hold at most this much of its experts [default:
    /// only if the model does not fit in memory]
    #[arg(long, value_name = "SIZE", value_parser = size::bytes)]
    expert_memory: Option<u64>,

    /// Hold IQ1, IQ2 and IQ3 weights as 4-bit codes: decode is much faster, and they take more memory
    #[arg(long)]
    expand_codebooks: bool,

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

    /// Also -ngl. How many of the last layers go on the GPU: a number, auto or all [default: as many
    /// as fit]
    #[arg(long, alias = "gpu-layers", value_name = "N")]
    #[arg(value_parser = layers, allow_negative_numbers = true)]
    n_gpu_layers: Option<usize>,

    #[command(flatten)]
    flash_attention: FlashAttention,
}

impl ModelOptions {
    /// To llama.cpp, and so to us, `-c 0` asks for the default.
    pub fn context_size(&self) -> Option<usize> {
        self.ctx_size.filter(|&size| size > 0)
    }

    pub fn has_adapters(&self) -> bool {
        !self.lora.is_empty() || !self.lora_scaled.is_empty()
    }

    pub fn builder(&self, hardware: &Hardware) -> ModelBuilder {
        self.flash_attention.warn();
        let adapters =
            self.lora.iter().map(|path| (path.clone(), 1.0)).chain(self.lora_scaled.clone());
        adapters.fold(self.without_adapters(hardware), |builder, (path, scale)| {
            builder.adapter(path, scale)
        })
    }

    /// For a second model that is to run as the first does.
    pub fn without_adapters(&self, hardware: &Hardware) -> ModelBuilder {
        let kernels = hardware.kernels.as_deref();
        // A GPU is timed against the very threads and kernels that it would replace.
        let mut for_child = self.threads.arguments();
        for_child.extend(kernels.map(|name| format!("--kernels={name}").into()));

        let batch_size = self.batch_size.into_iter().chain(self.ubatch_size).min();
        let mut builder = Model::builder().on_progress(progress::loading());
        builder = builder.device(hardware.device).isolation(ChildProcess(for_child));
        builder = set(builder, ModelBuilder::gpu_layers, self.n_gpu_layers);
        builder = set(builder, ModelBuilder::kernels, kernels);
        builder = set(builder, ModelBuilder::context_size, self.context_size());
        builder = builder.cache_types(self.cache_type_k, self.cache_type_v);
        builder = set(builder, ModelBuilder::cache_memory, self.cache_memory);
        builder = set(builder, ModelBuilder::expert_memory, self.expert_memory);
        builder = builder.expand_codebooks(self.expand_codebooks);
        builder = set(builder, ModelBuilder::batch_size, batch_size.map(usize::from));
        builder = set(builder, ModelBuilder::threads, self.threads.count());
        builder = set(builder, ModelBuilder::packed_cache, self.packed_cache.clone());
        set(builder, ModelBuilder::cpu_mask, self.threads.cpu_mask.clone())
    }
}

fn scaled_adapter(text: &str) -> Result<(PathBuf, f32), &'static str> {
    let parts =
        text.rsplit_once(':').and_then(|(path, scale)| Some((path.into(), scale.parse().ok()?)));
    parts.ok_or("expected a file, a colon and a number, such as adapter.gguf:0.5")
}

fn layers(text: &str) -> Result<usize, &'static str> {
    match text {
        "auto" | "all" | "-1" | "-2" => Ok(usize::MAX),
        _ => text.parse().map_err(|_| "expected a whole number, auto or all"),
    }
}
