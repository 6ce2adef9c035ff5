//! `--prompt-cache`: a session that `run` and `chat` start from, and write when they end.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use siskin_llm::{ErrorKind, Model, SavedSession, Session};

use crate::terminal;

#[derive(clap::Args)]
pub struct PromptCacheOptions {
    /// Start from what this file has read, and write it at the end; it never changes an answer
    #[arg(long, value_name = "FILE")]
    prompt_cache: Option<PathBuf>,
}

#[derive(Default)]
pub struct PromptCache {
    path: Option<PathBuf>,
    saved: Option<SavedSession>,
}

impl PromptCacheOptions {
    /// Refuses a file that could not be written, or must not be.
    pub fn open(&self) -> Result<PromptCache> {
        let Some(path) = &self.prompt_cache else { return Ok(PromptCache::default()) };
        let saved = if path.exists() { open(path)? } else { None };
        let has_folder = path.parent().is_some_and(|folder| folder == "" || folder.is_dir());
        ensure!(has_folder, "{}: its folder does not exist", path.display());
        Ok(PromptCache { path: Some(path.clone()), saved })
    }
}

fn open(path: &Path) -> Result<Option<SavedSession>> {
    match SavedSession::open(path) {
        Err(error) if error.kind() == ErrorKind::InvalidFile => {
            // `mktemp` makes an empty one.
            if path.metadata()?.len() > 0 {
                terminal::warning(format_args!("{error}; it will be made again"));
            }
            Ok(None)
        }
        saved => Ok(Some(saved?)),
    }
}

impl PromptCache {
    /// A model that shares prefixes keeps the checkpoints between messages, which are saved too.
    pub fn is_used(&self) -> bool {
        self.path.is_some()
    }

    pub fn session(&mut self, model: &Model) -> Session {
        let mut session = model.session();
        if let Some(Err(error)) = self.saved.take().map(|saved| session.restore(saved)) {
            terminal::warning(format_args!("{error}; it will be made again"));
        }
        session
    }

    pub fn save(&self, session: &Session) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        // The notes hold a conversation, if `/save` has written the file.
        let notes = SavedSession::open(path).map(|saved| saved.notes().to_owned());
        Ok(session.save_with_notes(path, &notes.unwrap_or_default())?)
    }
}
