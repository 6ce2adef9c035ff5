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
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    AtPath,
    environment::hugging_face_home,
    names::HubName,
    shelf::{Shelf, check_whole},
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
        for (name, shelf) in self.shelves()? {
            for (tag, path) in shelf.models()? {
                if let Err(error) = check_whole(&path) {
                    log::warn!("{error}");
                    continue;
                }
                let files = entries(&shelf.path.join(&tag))?.into_iter();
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
        let (shelf, tag) = match self.shelves()?.into_iter().find(|(known, _)| *known == folder) {
            Some((_, shelf)) => (shelf, None),
            None => {
                let name: HubName = name.parse().map_err(|_| absent())?;
                (self.repository(&name), name.tag)
            }
        };
        let doomed = match tag {
            Some(tag) => shelf.path.join(shelf.find(&tag)?.ok_or_else(absent)?.0),
            None if shelf.path.exists() => shelf.path.clone(),
            None => return Err(absent()),
        };
        let Some(_lock) = shelf.try_lock()? else {
            let message = format!("{name} is being prepared by another process; stop that first");
            return Err(Error::new(ErrorKind::Io, message));
        };
        fs::remove_dir_all(&doomed).at(&doomed)
    }

    pub(crate) fn repository(&self, name: &HubName) -> Shelf {
        self.shelf(&["hf", &name.owner, &name.repository])
    }

    pub(super) fn shelf(&self, parts: &[&str]) -> Shelf {
        let path = parts.iter().fold(self.root.clone(), |path, part| path.join(part));
        Shelf::new(path, self.root.join("locks").join(parts.join("+")))
    }

    fn shelves(&self) -> Result<Vec<(String, Shelf)>> {
        let mut shelves = Vec::new();
        for (owner, path) in entries(&self.root.join("hf"))? {
            for (repository, _) in entries(&path)? {
                let shelf = self.shelf(&["hf", &owner, &repository]);
                shelves.push((format!("hf:{owner}/{repository}"), shelf));
            }
        }
        for (key, _) in entries(&self.root.join("folders"))? {
            let shelf = self.shelf(&["folders", &key]);
            shelves.extend(shelf.note("source").map(|source| (source, shelf)));
        }
        Ok(shelves)
    }
}

/// The names and paths in a folder, in order. What is absent or a file has none.
pub(crate) fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into(), entry.path());
    let entries = fs::read_dir(folder).at(folder)?.map(|entry| entry.map(named));
    let mut entries = entries.collect::<io::Result<Vec<_>>>().at(folder)?;
    entries.sort();
    Ok(entries)
}
