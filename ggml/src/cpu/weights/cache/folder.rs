//! The files of a cache's folder, which other processes and other programs may share.
//!
//! Each writer has a partial file of its own, so nobody waits for anybody. It keeps that file
//! locked, so one that is not locked was left by a process that died.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

use fs4::{FileExt, TryLockError};

use super::system;

/// How the name of a cache file ends.
pub(super) const FINISHED: &str = ".siskin-packed";
/// A partial file has the final name, then a random number, then this.
const UNFINISHED: &str = ".partial";

/// Opens `path` if it is an ordinary file. Opening a named pipe would wait for a writer.
pub(super) fn open(path: &Path) -> Option<File> {
    fs::symlink_metadata(path).ok()?.is_file().then(|| File::open(path).ok())?
}

/// A file that is being written, and is deleted unless it is published.
pub(super) struct PartialFile {
    file: File,
    path: PathBuf,
}

impl PartialFile {
    /// Starts the file of `len` bytes that is to replace `target`.
    pub fn create(target: &Path, len: u64) -> io::Result<Self> {
        let folder = target.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // The disk may have no room for both the stale file and the new one.
        let _ = fs::remove_file(target);
        remove_abandoned_files(folder);

        let mut path = target.as_os_str().to_owned();
        path.push(format!(".{:016x}{UNFINISHED}", RandomState::new().hash_one(std::process::id())));
        let partial = Self { file: system::create_private(path.as_ref())?, path: path.into() };
        // Without file locks, another writer may delete this file. The next load then packs again.
        let _ = FileExt::try_lock(&partial.file);

        let room = system::room(&partial.file);
        if room < len {
            let (len, room) = (len.div_ceil(1_000_000), room / 1_000_000);
            let message = format!("it needs {len} MB, and there is room for {room} MB");
            return Err(io::Error::new(io::ErrorKind::StorageFull, message));
        }
        partial.file.set_len(len)?;
        Ok(partial)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives the file its name, in one step.
    pub fn publish(self, target: &Path) -> io::Result<()> {
        match fs::rename(&self.path, target) {
            // The folder was emptied meanwhile. The open file still serves this load.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}

impl Drop for PartialFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // A mapping would keep the lock, and on Windows a lock keeps readers out.
        let _ = FileExt::unlock(&self.file);
    }
}

fn remove_abandoned_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_partial)
            && let Some(file) = open(&entry.path())
            && !matches!(FileExt::try_lock(&file), Err(TryLockError::WouldBlock))
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_partial(name: &str) -> bool {
    let parts = name.strip_suffix(UNFINISHED).and_then(|name| name.rsplit_once('.'));
    parts.is_some_and(|(target, number)| {
        target.ends_with(FINISHED) && number.len() == 16 && u64::from_str_radix(number, 16).is_ok()
    })
}
