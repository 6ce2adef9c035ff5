//! Where downloaded and converted models are kept.
//!
//! ```text
//! hf/OWNER/REPO/TYPE/NAME.gguf        a model from the hub, or its shards
//! hf/OWNER/REPO/.default              the TYPE that is meant when none is given
//! hf/OWNER/REPO/.as-NAME              the TYPE that another name was found to mean
//! folders/NAME-HASH/STAMP/NAME.gguf   a converted folder
//! folders/NAME-HASH/source            that folder's path
//! locks/
//! ```
//!
//! A model is prepared in a folder whose name ends in `.partial`, which is renamed when all is there.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    AtPath,
    environment::hugging_face_home,
    listing::entries,
    model_dir::{ModelDir, check_whole},
    names::HubName,
};
use crate::{Error, ErrorKind, Result};

/// The folder that holds downloaded and converted models. Several processes may use it at once.
#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

/// A whole model in a [`Cache`].
#[derive(Clone, Debug)]
pub struct CachedModel {
    name: String,
    path: PathBuf,
    size: u64,
}

impl CachedModel {
    /// `hf:OWNER/REPO:TYPE`, or the path of the folder that it was converted from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its GGUF file, or the first shard.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes that it takes on the disk.
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Cache {
    /// A cache in `root`, which is made when it is first needed.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The user's cache: `siskin` in `$HF_HOME`, which is `~/.cache/huggingface` unless set.
    pub fn from_env() -> Result<Self> {
        Ok(Self::new(hugging_face_home()?.join("siskin")))
    }

    /// The folder that it is in.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Every whole model, by name. One that has been cut short is left out, with a warning.
    pub fn list(&self) -> Result<Vec<CachedModel>> {
        let mut models = Vec::new();
        for (name, dir) in self.model_dirs()? {
            for (tag, path) in dir.models()? {
                if let Err(error) = check_whole(&path) {
                    log::warn!("{error}");
                    continue;
                }
                let files = entries(&dir.path.join(&tag))?.into_iter();
                let size = files.filter_map(|(_, file)| Some(file.metadata().ok()?.len())).sum();
                let from_hub = name.starts_with("hf:");
                let name = if from_hub { format!("{name}:{tag}") } else { name.clone() };
                models.push(CachedModel { name, path, size });
            }
        }
        Ok(models)
    }

    /// Deletes a model by the name that [`list`](Self::list) gives. Without its `:TYPE`, the name
    /// of a repository deletes every type, and unfinished downloads too. Nothing outside the cache
    /// is touched.
    pub fn remove(&self, name: &str) -> Result<()> {
        let absent = || {
            let message = format!("{name} is not in the cache at {}", self.root.display());
            Error::invalid_input(message)
        };
        let folder = fs::canonicalize(name).map_or(name.into(), |path| path.display().to_string());
        let (dir, tag) = match self.model_dirs()?.into_iter().find(|(known, _)| *known == folder) {
            Some((_, dir)) => (dir, None),
            None => {
                let name: HubName = name.parse().map_err(|_| absent())?;
                (self.repository(&name), name.tag)
            }
        };
        let doomed = match tag {
            Some(tag) => dir.path.join(dir.find(&tag)?.ok_or_else(absent)?.0),
            None if dir.path.exists() => dir.path.clone(),
            None => return Err(absent()),
        };
        let Some(_lock) = dir.try_lock()? else {
            let message = format!("{name} is being prepared by another process; stop that first");
            return Err(Error::new(ErrorKind::Io, message));
        };
        fs::remove_dir_all(&doomed).at(&doomed)
    }

    pub(crate) fn repository(&self, name: &HubName) -> ModelDir {
        self.model_dir(&["hf", &name.owner, &name.repository])
    }

    pub(super) fn model_dir(&self, parts: &[&str]) -> ModelDir {
        let path = parts.iter().fold(self.root.clone(), |path, part| path.join(part));
        ModelDir::new(path, self.root.join("locks").join(parts.join("+")))
    }

    fn model_dirs(&self) -> Result<Vec<(String, ModelDir)>> {
        let mut model_dirs = Vec::new();
        for (owner, path) in entries(&self.root.join("hf"))? {
            for (repository, _) in entries(&path)? {
                let dir = self.model_dir(&["hf", &owner, &repository]);
                model_dirs.push((format!("hf:{owner}/{repository}"), dir));
            }
        }
        for (key, _) in entries(&self.root.join("folders"))? {
            let dir = self.model_dir(&["folders", &key]);
            model_dirs.extend(dir.note("source").map(|source| (source, dir)));
        }
        Ok(model_dirs)
    }
}
