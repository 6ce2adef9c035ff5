//! From the name of a model to its file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use siskin_llm::files::{Cache, FileOptions, FileType};

use crate::terminal::progress;

/// The GGUF file that `-m` means, which is downloaded or converted if it is not yet in the cache.
pub fn locate(model: &Path) -> Result<PathBuf> {
    // `pull` says what to write in place of a web address.
    let is_remote = |name: &&str| name.starts_with("hf:") || is_on_hub(name) && !model.exists();
    match model.to_str().filter(is_remote) {
        Some(name) => pull(name),
        None if model.is_dir() => Ok(progress::with_files(FileOptions::new(), |options| {
            Cache::from_env()?.resolve_folder(model, FileType::Q8_0, options)
        })?),
        None => Ok(model.into()),
    }
}

fn is_on_hub(address: &str) -> bool {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    ["hf.co/", "huggingface.co/"]
        .iter()
        .any(|host| rest.trim_start_matches("www.").starts_with(host))
}

#[cfg(feature = "hub")]
pub fn pull(name: &str) -> Result<PathBuf> {
    let hub = siskin_llm::hub::Hub::from_env()?;
    Ok(progress::with_files(FileOptions::new(), |options| hub.pull(name, options))?)
}

#[cfg(not(feature = "hub"))]
pub fn pull(name: &str) -> Result<PathBuf> {
    anyhow::bail!("{name}: this build has no `hub` feature; download the model and give its path")
}
