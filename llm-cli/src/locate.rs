//! From the name of a model to its file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use siskin_llm::files::FileOptions;

use crate::terminal::progress;

/// The GGUF file that `-m` means, which is downloaded or converted if it is not yet in the cache.
pub fn locate(model: &Path) -> Result<PathBuf> {
    Ok(progress::with_files(FileOptions::new(), |options| siskin_llm::locate(model, options))?)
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
