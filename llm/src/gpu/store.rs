//! Verdicts and markers on disk, which several processes may use at once.
//!
//! `KEY.json` is a verdict. `KEY.lock` is locked by whoever reads or writes that, and holds a marker
//! while its owner is in the driver. So one who gets the lock and finds a marker knows that the
//! owner died there.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use fs4::{FileExt, TryLockError};
use siskin_ggml::Cancel;

use super::cancelled;
use super::verdict::Verdict;
use crate::files::AtPath;
use crate::{Error, ErrorKind, Result};

/// How long to wait for another process's trial.
const PATIENCE: Duration = Duration::from_secs(300);

/// The markers. Where a child process can run the trial again, a death while starting is excused
/// once, since Ctrl-C causes most.
pub(super) const TESTING: &str = "testing\n";
pub(super) const STARTING: &str = "starting\n";

/// The place of one verdict.
#[derive(Clone)]
pub(super) struct VerdictFile {
    /// There is none if no folder can be written to.
    path: Option<PathBuf>,
    subject: String,
    /// Whether a child process can find out safely what a marker meant.
    can_retry: bool,
}

/// A verdict that nobody else reads or writes until this is dropped.
pub(super) struct OpenVerdict<'a> {
    pub verdict: Verdict,
    file: &'a VerdictFile,
    lock: Option<File>,
}

impl VerdictFile {
    pub fn new(folder: Option<&Path>, key: u64, subject: String, can_retry: bool) -> Self {
        let path = folder.map(|folder| folder.join(format!("{key:016x}.json")));
        Self { path, subject, can_retry }
    }

    /// Waits for the lock, and turns any marker into a part of the verdict.
    pub fn open(&self, cancel: &Cancel) -> Result<OpenVerdict<'_>> {
        let lock = self.path.as_deref().map(|path| lock(path, cancel)).transpose()?;
        let json = self.path.as_ref().and_then(|path| fs::read_to_string(path).ok());
        let verdict = Verdict::read(&self.subject, &json.unwrap_or_default());
        let mut open = OpenVerdict { verdict, file: self, lock };
        let mut marker = Vec::new();
        if open.lock.iter().any(|mut lock| lock.read_to_end(&mut marker).is_ok_and(|len| len > 0)) {
            let verdict = &mut open.verdict;
            if self.can_retry && marker == STARTING.as_bytes() && !verdict.interrupted {
                verdict.interrupted = true;
                verdict.models.retain(|model| model.fault.is_some());
            } else {
                verdict.fault = Some("an earlier run crashed, hung or was killed in it".into());
            }
            open.save();
            open.clear_marker();
        }
        Ok(open)
    }

    /// The end of a warning about a fault that has been remembered.
    pub fn advice(&self) -> String {
        let advice = |path: &PathBuf| format!(". To try it again, delete {}", path.display());
        self.path.as_ref().map(advice).unwrap_or_default()
    }
}

impl OpenVerdict<'_> {
    pub fn save(&self) {
        if let Some(path) = &self.file.path
            && let Err(error) = fs::write(path, self.verdict.to_json())
        {
            log::warn!("{}: cannot keep the GPU's verdict: {error}", path.display());
        }
    }

    /// Runs work that calls the driver, with a marker on disk for as long as it lasts.
    pub fn marked<T>(&self, marker: &str, work: impl FnOnce() -> T) -> T {
        if let Some(mut lock) = self.lock.as_ref() {
            // The sync is for a driver that takes the whole system down.
            let written = lock.write_all(marker.as_bytes()).and_then(|()| lock.sync_data());
            if let Err(error) = written {
                log::warn!("a crash of the GPU's driver would not be remembered: {error}");
            }
        }
        let result = work();
        self.clear_marker();
        result
    }

    fn clear_marker(&self) {
        if let Some(mut lock) = self.lock.as_ref() {
            let _ = lock.set_len(0).and_then(|()| lock.rewind());
        }
    }
}

/// Makes the folder, and checks that files can be made in it.
pub(super) fn prepare(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map(drop).at(folder)
}

fn lock(verdict: &Path, cancel: &Cancel) -> Result<File> {
    let (path, started) = (verdict.with_extension("lock"), Instant::now());
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(&path)
        .at(&path)?;
    // A file system without locks gives another error, and is used without them.
    while matches!(FileExt::try_lock(&file), Err(TryLockError::WouldBlock)) {
        if cancel.is_cancelled() {
            return Err(cancelled());
        }
        if started.elapsed() > PATIENCE {
            return Err(Error::new(ErrorKind::Busy, "another process is stuck in its driver"));
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

    use super::*;

    fn die_in_the_driver(file: &VerdictFile, marker: &str) {
        let die =
            || file.open(&Cancel::new()).unwrap().marked(marker, || resume_unwind(Box::new(())));
        assert!(catch_unwind::<_, ()>(AssertUnwindSafe(die)).is_err());
    }

    #[test]
    fn a_marker_that_is_left_behind_becomes_a_fault() {
        let folder = tempfile::tempdir().unwrap();
        for (key, can_retry, marker, deaths) in
            [(1, false, STARTING, 1), (2, true, STARTING, 2), (3, true, TESTING, 1)]
        {
            let file = VerdictFile::new(Some(folder.path()), key, "GPU".into(), can_retry);
            let has_fault = || file.open(&Cancel::new()).unwrap().verdict.fault.is_some();
            file.open(&Cancel::new()).unwrap().marked(marker, || ());
            for _ in 0..deaths {
                assert!(!has_fault());
                die_in_the_driver(&file, marker);
            }
            assert!(has_fault() && has_fault());

            fs::remove_file(file.advice().rsplit_once("delete ").unwrap().1).unwrap();
            assert!(!has_fault());
        }
    }

    #[test]
    fn the_marker_of_a_living_process_is_waited_for() {
        let (folder, cancel) = (tempfile::tempdir().unwrap(), Cancel::new());
        let file = VerdictFile::new(Some(folder.path()), 1, "GPU".into(), false);
        cancel.cancel();
        let waiting = file.open(&cancel).unwrap().marked(TESTING, || file.open(&cancel).map(drop));
        assert_eq!(waiting.unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(file.open(&Cancel::new()).unwrap().verdict.fault, None);
    }
}
