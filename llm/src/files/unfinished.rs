//! A file that gets its name only when it is whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use fs4::FileExt;
use tempfile::NamedTempFile;

use super::AtPath;
use crate::{Error, Result};

/// How the name of a file or folder ends until it is whole.
pub(super) const UNFINISHED: &str = ".partial";

const PREFIX: &str = "siskin-";
const RANDOM_LETTERS: usize = 16;

/// A file that can take the place of `path` in one step, and that goes away if it is dropped.
/// `sources` are the files that it is made from.
pub(super) fn create_beside(path: &Path, sources: &[PathBuf]) -> Result<NamedTempFile> {
    // `File::create_new` gives the usual permissions, where a temporary file would be private.
    create(path, sources, |builder, folder| builder.make_in(folder, |path| File::create_new(path)))
}

/// As [`create_beside`], for a file that only this user can read.
pub(crate) fn create_private_beside(path: &Path) -> Result<NamedTempFile> {
    create(path, &[], |builder, folder| builder.tempfile_in(folder))
}

/// Gives a whole file its name, once it has reached the disk. That may take long, so `go_on` is
/// asked after it, in case the caller has cancelled meanwhile.
pub(crate) fn finish(
    file: NamedTempFile,
    path: &Path,
    go_on: impl FnOnce() -> Result<()>,
) -> Result<File> {
    file.as_file().sync_all().at(path)?;
    go_on()?;
    file.persist(path).map_err(|failure| failure.error).at(path)
}

fn create(
    path: &Path,
    sources: &[PathBuf],
    make: fn(&tempfile::Builder<'_, '_>, &Path) -> io::Result<NamedTempFile>,
) -> Result<NamedTempFile> {
    let refuse = |cause| Err(Error::invalid_input(cause));
    let is_source = |path: &Path| {
        let path = fs::canonicalize(path).ok();
        path.is_some() && sources.iter().any(|source| fs::canonicalize(source).ok() == path)
    };
    if is_source(path) {
        return refuse("the output is the same file as the input; give it another name");
    }
    if path.exists() && !path.is_file() {
        return refuse("the output is a folder or a device; give the name of a file");
    }
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return refuse("the folder for the output does not exist");
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if is_abandoned(&entry) && !is_source(&entry.path()) {
            let _ = fs::remove_file(entry.path());
        }
    }

    let mut builder = tempfile::Builder::new();
    let builder = builder.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(UNFINISHED);
    let file = make(builder, folder)?;
    // Where this fails, so does another process's look at the lock, and that leaves the file alone.
    let _ = FileExt::lock(file.as_file());
    Ok(file)
}

/// A writer locks its file before the first byte, and the system unlocks it if the writer is killed.
fn is_abandoned(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name();
    let random = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(UNFINISHED));
    random.is_some_and(|it| it.len() == RANDOM_LETTERS && it.chars().all(char::is_alphanumeric))
        && entry.metadata().is_ok_and(|status| status.is_file() && status.len() > 0)
        && File::open(entry.path()).is_ok_and(|file| FileExt::try_lock(&file).is_ok())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_cancel_after_the_last_byte_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.gguf");
        fs::write(&path, "old").unwrap();
        let mut file = create_beside(&path, &[]).unwrap();
        file.write_all(b"new").unwrap();

        let error = finish(file, &path, || Err(Error::invalid_input("cancelled"))).unwrap_err();
        assert_eq!(error.to_string(), "cancelled");
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
