//! Running other programs, and the folders that they work in.

use std::{
    env,
    ffi::OsStr,
    fs,
    num::NonZero,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Mutex,
    thread,
};

use anyhow::{Context, Result, ensure};

/// The root of the workspace.
pub fn root() -> PathBuf {
    // Read when run, not when built, so that checkouts may share a target folder.
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).parent().expect("xtask lies in the workspace").to_owned()
}

/// Where Cargo builds.
pub fn target_folder() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A folder for one task's files, which are made anew on each run.
pub fn work_folder(task: &str) -> Result<PathBuf> {
    let folder = target_folder().join("xtask").join(task);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Makes a folder, or empties it.
pub fn empty_folder(folder: PathBuf) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Puts the licences in a folder of files that are to be released.
pub fn copy_licences(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(root().join(name), folder.join(name))?;
    }
    Ok(())
}

/// Where downloaded tools are kept, for all checkouts.
pub fn cache_folder() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = cache.context("neither XDG_CACHE_HOME nor HOME is set")?.join("siskin-xtask");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// A program and its first arguments, to be run in the workspace.
pub fn command(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut words = words.into_iter();
    let mut command = Command::new(words.next().expect("a command has a program"));
    command.args(words).current_dir(root());
    // These describe xtask. Some build scripts watch them, and would run again under plain Cargo.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// Ways to run a command for which anything but success is an error.
pub trait Checked {
    /// Lets it print.
    fn run(&mut self) -> Result<()>;

    /// Returns its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Checked for Command {
    fn run(&mut self) -> Result<()> {
        self.stdout(Stdio::inherit()).read().map(drop)
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot start {:?}", self.get_program()))?;
        ensure!(output.status.success(), "{self:?} failed ({})", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// Maps the jobs, in order, running one on each core.
pub fn in_parallel<J: Sync, R: Send>(jobs: &[J], work: impl Fn(&J) -> R + Sync) -> Vec<R> {
    let mut results: Vec<Option<R>> = jobs.iter().map(|_| None).collect();
    let queue = Mutex::new(jobs.iter().zip(&mut results));
    let next = || queue.lock().expect("taking a job cannot panic").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(|| {
                while let Some((job, result)) = next() {
                    *result = Some(work(job));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}

/// Prints the closing line of a set of checks, and fails if any of them did.
pub fn summarize(results: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let (mut passed, mut failed) = (0, 0);
    for result in results {
        match result {
            Ok(()) => passed += 1,
            Err(error) => {
                failed += 1;
                println!("FAILED {error:#}");
            }
        }
    }
    println!("{passed} passed, {failed} failed");
    ensure!(failed == 0, "some checks failed");
    ensure!(passed > 0, "there was nothing to check");
    Ok(())
}
