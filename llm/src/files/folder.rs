//! Running a folder: finding the GGUF file in it, or converting it once.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use super::{
    AtPath, Cache, FileOptions, FileType, companions,
    convert::{self, Conversion},
    invalid,
    listing::entries,
    model_dir::check_whole,
    names,
};
use crate::Result;

impl Cache {
    /// The GGUF file to run for a folder: the one that it holds, or else its safetensors model,
    /// converted to `file_type` in the cache. That is done again only if the folder changes.
    pub fn resolve_folder(
        &self,
        folder: impl AsRef<Path>,
        file_type: FileType,
        options: &FileOptions,
    ) -> Result<PathBuf> {
        let folder = folder.as_ref();
        let files = entries(folder)?;
        let ggufs = names::models(files.iter().map(|(name, _)| name.as_str()));
        let stems = Vec::from_iter(ggufs.keys().copied());
        let models = ggufs.iter().filter(|(stem, _)| companions::is_model(stem, &stems));
        let firsts: Vec<_> = models.map(|(_, shards)| shards[0]).collect();
        match firsts[..] {
            _ if convert::has_weights(folder) => self.convert_once(folder, file_type, options),
            [] => self.convert_once(folder, file_type, options),
            [only] => Ok(folder.join(only)),
            _ => {
                let cause =
                    format!("the folder holds several models; name one: {}", firsts.join(", "));
                Err(invalid(cause)).at(folder)
            }
        }
    }

    fn convert_once(
        &self,
        folder: &Path,
        file_type: FileType,
        options: &FileOptions,
    ) -> Result<PathBuf> {
        let source = fs::canonicalize(folder).at(folder)?;
        let name = convert::folder_name(&source);
        let dir = self.model_dir(&["folders", &format!("{name}-{}", digest(&source))]);
        let state: Vec<_> = convert::inputs(folder)?
            .into_iter()
            .map(|path| {
                fs::metadata(&path).map(|status| (status.len(), status.modified().ok())).ok()
            })
            .collect();
        let stamp = format!("{file_type}-{}", digest((convert::REVISION, state)));
        if let Some((_, model)) = dir.find(&stamp)?
            && check_whole(&model).is_ok()
        {
            return Ok(model);
        }

        // Read before anything is made, so that a folder with no model leaves nothing behind.
        let conversion = Conversion::read(folder, &name)?;
        dir.get_or_make(&stamp, options, check_whole, |staging| {
            dir.set_note("source", &source.display().to_string())?;
            for (_, outdated) in entries(&dir.path)? {
                if outdated.is_dir() && outdated != staging {
                    fs::remove_dir_all(&outdated).at(&outdated)?;
                }
            }
            conversion.write_with_projector(
                &staging.join(format!("{name}-{file_type}.gguf")),
                file_type,
                options,
            )
        })
    }
}

/// If Rust changes this hash, the only cost is another conversion.
fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
