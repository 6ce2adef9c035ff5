//! The part of the cache that holds the models of one repository or folder, each under a tag.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use fs4::{FileExt, TryLockError};
use siskin_ggml::Gguf;

use super::{
    AtPath, FileOptions, Stage, companions, listing::entries, names, unfinished::UNFINISHED,
};
use crate::{Error, ErrorKind, Result};

pub(crate) struct ModelDir {
    pub(super) path: PathBuf,
    lock: PathBuf,
}

impl ModelDir {
    pub(super) fn new(path: PathBuf, lock: PathBuf) -> Self {
        Self { path, lock }
    }

    /// The tag and the file of each model that was once whole.
    pub fn models(&self) -> Result<Vec<(String, PathBuf)>> {
        let mut models = Vec::new();
        for (tag, folder) in entries(&self.path)? {
            if !tag.ends_with(UNFINISHED) {
                models.extend(model_in(&folder)?.map(|file| (tag, file)));
            }
        }
        Ok(models)
    }

    /// The model that has this tag or alias, or whose file has this name.
    pub fn find(&self, wanted: &str) -> Result<Option<(String, PathBuf)>> {
        let models = self.models()?;
        let tagged = |wanted: &str| models.iter().find(|(tag, _)| tag.eq_ignore_ascii_case(wanted));
        let stem = names::stem(wanted);
        // A draft head from a folder of its own may have the same name as the model.
        let is_named = |(tag, file): &&(String, PathBuf)| {
            file_stem(file).eq_ignore_ascii_case(stem) && companions::is_model(tag, &[stem])
        };
        let found = tagged(stem).or_else(|| match self.note(&alias_note(wanted)) {
            Some(tag) => tagged(&tag),
            None => models.iter().find(is_named),
        });
        Ok(found.cloned())
    }

    /// Makes sure that `find` leads from `alias` to the model with this tag.
    #[cfg(feature = "hub")]
    pub fn set_alias(&self, alias: &str, tag: &str) -> Result<()> {
        match self.find(alias)? {
            Some((found, _)) if found == tag => Ok(()),
            _ => self.set_note(&alias_note(alias), tag),
        }
    }

    pub fn note(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path.join(name)).ok()
    }

    pub fn set_note(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path.join(name);
        fs::create_dir_all(&self.path).and_then(|()| fs::write(&path, text)).at(&path)
    }

    /// The model with this tag, once it passes `check`. If there is none, `fill` puts it in the
    /// folder that it is given, where it may find what an earlier try left, or a model that failed.
    pub fn get_or_make(
        &self,
        tag: &str,
        options: &FileOptions,
        check: impl Fn(&Path) -> Result<()>,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let _lock = loop {
            if let Some(lock) = self.try_lock()? {
                break lock;
            }
            options.report(Stage::Waiting, tag, 0, 0)?;
            std::thread::sleep(Duration::from_millis(100));
        };
        let (staging, place) = (self.path.join(format!("{tag}{UNFINISHED}")), self.path.join(tag));
        if let Some(model) = model_in(&place)?.filter(|model| check(model).is_ok()) {
            return Ok(model);
        }

        fs::create_dir_all(&staging).at(&staging)?;
        if place.exists() {
            for (name, path) in entries(&place)? {
                fs::rename(&path, staging.join(name)).at(&path)?;
            }
            fs::remove_dir(&place).at(&place)?;
        }
        for (name, path) in entries(&staging)? {
            if name.ends_with(UNFINISHED) {
                fs::remove_file(&path).at(&path)?; // From a conversion that was killed.
            }
        }
        fill(&staging)?;

        let deleted = || Error::new(ErrorKind::Io, "the model was deleted").about(place.display());
        if let Err(error) = check(&model_in(&staging)?.ok_or_else(deleted)?) {
            fs::remove_dir_all(&staging).at(&staging)?;
            return Err(error);
        }
        fs::rename(&staging, &place).at(&place)?;
        model_in(&place)?.ok_or_else(deleted)
    }

    /// The system frees a lock when its process ends, however that happens.
    pub(super) fn try_lock(&self) -> Result<Option<File>> {
        self.lock.parent().map_or(Ok(()), |folder| fs::create_dir_all(folder).at(folder))?;
        let file = File::options().create(true).append(true).read(true).open(&self.lock);
        let file = file.at(&self.lock)?;
        // A file system without locks is used unlocked.
        Ok((!matches!(FileExt::try_lock(&file), Err(TryLockError::WouldBlock))).then_some(file))
    }
}

/// Fails if a model's file has been cut short, or has lost a shard.
pub(crate) fn check_whole(path: &Path) -> Result<()> {
    open_whole(path).map(drop)
}

/// As [`check_whole`], and gives the file if it opens. Fetching one again cannot cure its other
/// faults, such as not being GGUF at all, so those are left for whoever loads it to report.
pub(crate) fn open_whole(path: &Path) -> Result<Option<Gguf>> {
    const MAGIC: &[u8] = b"GGUF";
    let mut start = Vec::new();
    File::open(path).at(path)?.take(MAGIC.len() as u64).read_to_end(&mut start).at(path)?;
    match Gguf::open(path).map_err(Error::from) {
        Err(error) if error.kind() == ErrorKind::InvalidFile && MAGIC.starts_with(&start) => {
            Err(error)
        }
        opened => Ok(opened.ok()),
    }
}

/// The name of a GGUF file, without its ending or its shard's number.
pub(crate) fn file_stem(path: &Path) -> String {
    names::stem(&path.file_name().unwrap_or_default().to_string_lossy()).into()
}

/// The GGUF file in a folder, or the first shard.
fn model_in(folder: &Path) -> Result<Option<PathBuf>> {
    let mut files = entries(folder)?.into_iter();
    Ok(files
        .find(|(name, _)| name.ends_with(".gguf") && name != companions::PROJECTOR)
        .map(|(_, file)| file))
}

fn alias_note(alias: &str) -> String {
    format!(".as-{}", alias.to_lowercase())
}
