//! Where a model comes from: Siskin's cache, else the hub, else the cache of the hub's own tools.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    client::{Client, RemoteFile},
    network,
    repo_files::{self, RepoFiles, WeightFiles},
    shared,
};
use crate::{
    Error, ErrorKind, Result,
    files::{
        AtPath, FileType,
        companions::{self, PROJECTOR},
        convert::{self, Conversion},
        invalid,
        listing::entries,
        model_dir::{ModelDir, check_whole, file_stem, open_whole},
        names::{self, base_name},
    },
};

/// The file, in a repository's cache folder, that holds the tag to use when a name has none.
const DEFAULT_TAG: &str = ".default";

impl Client<'_> {
    pub fn pull(&self) -> Result<PathBuf> {
        let dir = self.hub.cache.repository(self.name);
        let asked = self.name.tag.as_deref().map(names::usual_spelling);
        if let Some(wanted) = asked.clone().or_else(|| dir.note(DEFAULT_TAG))
            && let Some((_, model)) = dir.find(&wanted)?
        {
            match self.check(&model) {
                Ok(()) => return Ok(model),
                Err(fault) => log::warn!("the cached copy cannot be used: {fault}"),
            }
        }

        let listing = match self.hub.offline {
            true => Err(network("it is not cached whole, and the hub is set offline")),
            false => self.list(),
        };
        let listing = match listing {
            Ok(listing) => listing,
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => return self.without_hub(&dir, error),
        };
        let files = RepoFiles::new(listing.iter().map(|file| file.path.as_str()));
        let (tag, source) = files.choose(asked.as_deref())?;
        let fill = |staging: &Path| match source {
            WeightFiles::Gguf(paths) => self.download_gguf(&listing, &paths, staging),
            WeightFiles::Safetensors(file_type) => {
                self.download_and_convert(&listing, file_type, staging)
            }
        };
        let model = dir.get_or_make(&tag, self.options, |model| self.check(model), fill)?;

        if let Some(asked) = asked {
            dir.set_alias(&asked, &tag)?;
        }
        if let Ok((default, _)) = files.choose(None) {
            dir.set_note(DEFAULT_TAG, &default)?;
        }
        Ok(model)
    }

    /// Fails unless a file is whole, and is either a model or was asked for by its name.
    fn check(&self, path: &Path) -> Result<()> {
        let (file, stem) = (open_whole(path)?, file_stem(path));
        let asked = names::stem(self.name.tag.as_deref().unwrap_or_default());
        if asked.to_lowercase().ends_with(&stem.to_lowercase()) {
            return Ok(());
        }
        // A converted model has its repository's name, whatever that suggests.
        let by_name = companions::by_name(&stem)
            .filter(|_| companions::by_name(&self.name.repository).is_none());
        match file.as_ref().and_then(companions::by_header).or(by_name) {
            Some(companion) => Err(invalid(format!(
                "{stem}.gguf is {companion}, not a model; after a colon, name the model's file"
            ))),
            None => Ok(()),
        }
    }

    /// The model from what the hub's own tools have downloaded, or else why there is no listing.
    fn without_hub(&self, dir: &ModelDir, cause: Error) -> Result<PathBuf> {
        let snapshot = self.hub.shared(self.name).and_then(|shared| shared.snapshot());
        let paths = snapshot.as_deref().map(shared::paths_in).unwrap_or_default();
        let choice =
            RepoFiles::new(paths.iter().map(String::as_str)).choose(self.name.tag.as_deref());
        let (Some(snapshot), Ok((tag, source))) = (snapshot, choice) else {
            return Err(mention_cached(cause, dir));
        };
        if !self.hub.offline {
            log::warn!("{cause}; using the files in {}", snapshot.display());
        }
        match source {
            WeightFiles::Gguf(shards) => {
                let model = snapshot.join(shards[0]);
                self.check(&model).map(|()| model)
            }
            WeightFiles::Safetensors(file_type) => {
                dir.get_or_make(&tag, self.options, check_whole, |staging| {
                    let conversion = Conversion::read(&snapshot, &self.name.repository)?;
                    self.convert(conversion, file_type, staging)
                })
            }
        }
    }

    fn download_gguf<'a>(
        &self,
        listing: &'a [RemoteFile],
        paths: &[&str],
        staging: &Path,
    ) -> Result<()> {
        let projector =
            companions::best_projector(listing.iter().map(|file| file.path.as_str()), paths[0]);
        let name_of = |path: &'a str| match paths.contains(&path) {
            true => Some(base_name(path)),
            false => (Some(path) == projector).then_some(PROJECTOR),
        };
        let files =
            Vec::from_iter(listing.iter().filter_map(|file| Some((file, name_of(&file.path)?))));
        keep_only(staging, |name| files.iter().any(|(_, own)| name.starts_with(own)))?;
        files.into_iter().try_for_each(|(file, name)| self.download(file, &staging.join(name)))
    }

    fn download_and_convert(
        &self,
        listing: &[RemoteFile],
        file_type: FileType,
        staging: &Path,
    ) -> Result<()> {
        let folder = staging.join("source");
        let find = |path: &str| listing.iter().find(|file| file.path == path);
        let download = |file: &RemoteFile| {
            let path = folder.join(&file.path);
            fs::create_dir_all(path.parent().unwrap_or(&folder)).at(&folder)?;
            self.download(file, &path)
        };

        // The small files come first, so that a model which cannot be converted costs no gigabytes.
        listing.iter().filter(|file| convert::is_description(&file.path)).try_for_each(download)?;
        let conversion = Conversion::read(&folder, &self.name.repository)?;
        match find(convert::WEIGHTS) {
            Some(whole) => download(whole)?,
            None => convert::weight_files(&folder)?.iter().try_for_each(|shard| {
                download(find(shard).ok_or_else(|| repo_files::missing_shard(shard))?)
            })?,
        }
        self.convert(conversion, file_type, staging)
    }

    fn convert(&self, conversion: Conversion, file_type: FileType, staging: &Path) -> Result<()> {
        let output = format!("{}-{file_type}.gguf", self.name.repository);
        conversion.write_with_projector(&staging.join(&output), file_type, self.options)?;
        keep_only(staging, |name| name == output || name == PROJECTOR)
    }
}

/// Deletes all else from a folder, so that nothing left by an earlier try is taken for the model.
fn keep_only(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
    for (_, path) in entries(folder)?.iter().filter(|(name, _)| !is_wanted(name)) {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.at(path)?;
    }
    Ok(())
}

fn mention_cached(error: Error, dir: &ModelDir) -> Error {
    let whole = dir.models().into_iter().flatten().filter(|(_, path)| check_whole(path).is_ok());
    match Vec::from_iter(whole.map(|(tag, _)| tag)).join(", ") {
        tags if tags.is_empty() => error,
        tags => Error::new(error.kind(), format!("{error} (these types are cached: {tags})")),
    }
}
