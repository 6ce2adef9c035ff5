//! Which model to open, and how to run it.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use siskin_ggml::Gguf;
use siskin_ggml::cpu;
use siskin_llm::Tokenizer;

#[derive(clap::Args)]
pub struct ModelFile {
    /// A GGUF file or any of its shards, a hub-style folder, or hf:OWNER/REPO[:TYPE]
    #[arg(short, long)]
    model: PathBuf,
}

impl ModelFile {
    /// The GGUF file, which is first downloaded or converted if need be.
    pub fn path(&self) -> Result<PathBuf> {
        crate::files::resolve(&self.model)
    }

    /// Opens the file and its tokenizer, and reads no weights.
    pub fn open_tokenizer(&self) -> Result<(Gguf, Tokenizer)> {
        let file = Gguf::open(self.path()?)?;
        let tokenizer = Tokenizer::from_gguf(&file)?;
        Ok((file, tokenizer))
    }
}

/// Refuses a tier that this CPU lacks, before anything is downloaded for it.
pub fn check_kernels(name: &str) -> Result<()> {
    let tiers = cpu::tiers();
    ensure!(tiers.contains(&name), "this CPU has no tier {name:?}; it has {}", tiers.join(", "));
    Ok(())
}
