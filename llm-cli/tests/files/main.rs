//! `convert`, `quantize`, `pull`, `list` and `rm`.

#[cfg(feature = "hub")]
mod cached;
mod convert;
mod families;
mod folder;
mod importance;
#[cfg(feature = "hub")]
mod mock;
#[cfg(feature = "hub")]
mod network;
#[cfg(feature = "hub")]
mod pull;
mod quantize;
mod vocabulary;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use tempfile::TempDir;

/// A folder in which the program runs, and keeps its cache.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let runner = env::var("SISKIN_RUNNER").unwrap_or_default();
        let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_llm-cli")]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(arguments).current_dir(self.0.path());
        for (name, _) in env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if ["HF_", "HUGGING", "_PROXY"].iter().any(|part| upper.contains(part)) {
                command.env_remove(name);
            }
        }
        command.env("HF_HOME", self.path("home")).env("HF_HUB_OFFLINE", "1");
        command.env("SISKIN_DEVICE", "cpu");
        command
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The names of all the files in it, at any depth.
    fn files(&self) -> Vec<String> {
        fn under(path: &Path) -> Vec<String> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flat_map(|entry| under(&entry.unwrap().path())).collect(),
                Err(_) => vec![path.file_name().unwrap().to_string_lossy().into()],
            }
        }
        let mut names = under(self.0.path());
        names.sort();
        names
    }
}

/// What a run that must succeed printed.
#[track_caller]
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

#[track_caller]
fn assert_refused(output: Output, words: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert_has(message.split_once("error: ").expect("an error").1, words);
}

#[track_caller]
fn assert_has(message: &str, words: &[&str]) {
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
