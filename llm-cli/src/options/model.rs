//! Which model to open, and how to run it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use siskin_ggml::Gguf;
use siskin_ggml::cpu::{self, CpuMask};
use siskin_llm::{Model, ModelBuilder, Tokenizer};

use crate::builder::set;
use crate::locate::locate;
use crate::terminal::progress;

#[derive(clap::Args)]
pub struct ModelFile {
    /// A GGUF file or any of its shards, a hub-style folder, or hf:OWNER/REPO[:TYPE]
    #[arg(short, long)]
    model: PathBuf,
}

impl ModelFile {
    /// The GGUF file, which is first downloaded or converted if need be.
    pub fn path(&self) -> Result<PathBuf> {
        locate(&self.model)
    }

    /// Opens the file and its tokenizer, and reads no weights.
    pub fn open_tokenizer(&self) -> Result<(Gguf, Tokenizer)> {
        let file = Gguf::open(self.path()?)?;
        let tokenizer = Tokenizer::from_gguf(&file)?;
        Ok((file, tokenizer))
    }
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

    /// Threads to use [default: the fast cores]
    #[arg(short, long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// Cores to run on, as a hexadecimal mask: 0xf0 is cores 4 to 7
    #[arg(short = 'C', long, value_name = "MASK")]
    cpu_mask: Option<CpuMask>,

    /// Keep the packed weights in this folder and map them: later loads are faster, and the weights
    /// count as file pages
    #[arg(long, value_name = "DIR")]
    packed_cache: Option<PathBuf>,
}

impl ModelOptions {
    /// To llama.cpp, and so to us, `-c 0` asks for the default.
    pub fn context_size(&self) -> Option<usize> {
        self.ctx_size.filter(|&size| size > 0)
    }

    pub fn builder(&self, kernels: Option<&str>) -> ModelBuilder {
        let mut builder = Model::builder().on_progress(progress::loading());
        builder = set(builder, ModelBuilder::kernels, kernels);
        builder = set(builder, ModelBuilder::context_size, self.context_size());
        builder = set(builder, ModelBuilder::batch_size, self.batch_size.map(usize::from));
        builder = set(builder, ModelBuilder::threads, self.threads.map(usize::from));
        builder = set(builder, ModelBuilder::packed_cache, self.packed_cache.clone());
        set(builder, ModelBuilder::cpu_mask, self.cpu_mask.clone())
    }
}

/// Refuses a tier that this CPU lacks, before anything is downloaded for it.
pub fn check_kernels(name: &str) -> Result<()> {
    let tiers = cpu::tiers();
    ensure!(tiers.contains(&name), "this CPU has no tier {name:?}; it has {}", tiers.join(", "));
    Ok(())
}
