//! Where downloaded and converted models are kept.
//!
//! ```text
//! hf/OWNER/REPO/TYPE/NAME.gguf        a model from the hub, or its shards
//! hf/OWNER/REPO/.default              the TYPE that is meant when none is given
//! folders/NAME-HASH/STAMP/NAME.gguf   a converted folder
//! folders/NAME-HASH/source            that folder's path
//! locks/
//! ```
//!
//! A model is prepared in a folder whose name ends in `.partial`, which is renamed when all is there.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use fs4::{FileExt, TryLockError};

use super::{
    AtPath, FileOptions, Stage,
    names::{self, HubName},
    unfinished::UNFINISHED,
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

/// A variable of the environment, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The folder that Hugging Face's own tools use.
pub(crate) fn hugging_face_home() -> Result<PathBuf> {
    let caches = || variable("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = || caches().or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = variable("HF_HOME").map(PathBuf::from);
    home.or_else(|| Some(caches()?.join("huggingface"))).ok_or_else(|| {
        Error::new(ErrorKind::Io, "there is no home folder to keep models in; set HF_HOME")
    })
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

    /// Every whole model, by name.
    pub fn list(&self) -> Result<Vec<CachedModel>> {
        let mut models = Vec::new();
        for (name, shelf) in self.shelves()? {
            for (tag, path) in shelf.models()? {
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
        Shelf { path, lock: self.root.join("locks").join(parts.join("+")) }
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

/// The models that come from one repository or folder, each under a tag.
pub(crate) struct Shelf {
    pub(super) path: PathBuf,
    lock: PathBuf,
}

impl Shelf {
    /// The tag and the file of each whole model.
    pub fn models(&self) -> Result<Vec<(String, PathBuf)>> {
        let mut models = Vec::new();
        for (tag, folder) in entries(&self.path)? {
            let files = entries(&folder)?;
            let first = files.into_iter().find(|(name, _)| name.ends_with(".gguf"));
            models
                .extend(first.filter(|_| !tag.ends_with(UNFINISHED)).map(|(_, file)| (tag, file)));
        }
        Ok(models)
    }

    /// The model that has this tag, or whose file has this name.
    pub fn find(&self, wanted: &str) -> Result<Option<(String, PathBuf)>> {
        let stem = names::model_stem(wanted).map_or(wanted, |(stem, _)| stem);
        Ok(self.models()?.into_iter().find(|(tag, file)| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            tag.eq_ignore_ascii_case(wanted)
                || names::model_stem(&name).is_some_and(|own| own.0.eq_ignore_ascii_case(stem))
        }))
    }

    pub fn note(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path.join(name)).ok()
    }

    pub fn set_note(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path.join(name);
        fs::create_dir_all(&self.path).and_then(|()| fs::write(&path, text)).at(&path)
    }

    /// The model with this tag. If it is absent, `fill` puts it in the folder that it is given,
    /// where it may find what an earlier try left.
    pub fn get_or_make(
        &self,
        tag: &str,
        options: &FileOptions,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let _lock = loop {
            if let Some(lock) = self.try_lock()? {
                break lock;
            }
            options.report(Stage::Waiting, tag, 0, 0)?;
            std::thread::sleep(Duration::from_millis(100));
        };
        if let Some((_, model)) = self.find(tag)? {
            return Ok(model);
        }
        let (staging, place) = (self.path.join(format!("{tag}{UNFINISHED}")), self.path.join(tag));
        fs::create_dir_all(&staging).at(&staging)?;
        for (name, path) in entries(&staging)? {
            if name.ends_with(UNFINISHED) {
                fs::remove_file(&path).at(&path)?; // From a conversion that was killed.
            }
        }
        fill(&staging)?;
        if place.exists() {
            fs::remove_dir_all(&place).at(&place)?; // Its model was deleted by hand.
        }
        fs::rename(&staging, &place).at(&place)?;
        let made = self.find(tag)?.map(|(_, model)| model);
        made.ok_or_else(|| Error::new(ErrorKind::Io, "the model was deleted")).at(&place)
    }

    /// The system frees a lock when its process ends, however that happens.
    fn try_lock(&self) -> Result<Option<fs::File>> {
        self.lock.parent().map_or(Ok(()), |folder| fs::create_dir_all(folder).at(folder))?;
        let file = fs::File::options().create(true).append(true).read(true).open(&self.lock);
        let file = file.at(&self.lock)?;
        // A file system without locks is used unlocked.
        Ok((!matches!(FileExt::try_lock(&file), Err(TryLockError::WouldBlock))).then_some(file))
    }
}

/// The names and paths in a folder, in order. What is absent or a file has none.
pub(super) fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into(), entry.path());
    let entries = fs::read_dir(folder).at(folder)?.map(|entry| entry.map(named));
    let mut entries = entries.collect::<io::Result<Vec<_>>>().at(folder)?;
    entries.sort();
    Ok(entries)
}
