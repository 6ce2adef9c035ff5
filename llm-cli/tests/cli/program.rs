//! Starts `llm-cli`, and checks how it ends.

use std::ffi::OsStr;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use serde_json::Value;
use siskin_tests::device::device;
use siskin_tests::transformers::Recorded;
use siskin_tests::{SavedModel, TinyModel};

/// A model on disk, with a folder for a test's other files.
pub struct Setup(pub SavedModel);

impl Setup {
    pub fn new() -> Self {
        Self::with(|model| model)
    }

    pub fn with(change: impl FnOnce(TinyModel) -> TinyModel) -> Self {
        Self(change(TinyModel::new("llama", siskin_tests::answers::SEED)).save())
    }

    /// With a hub's `folder`, which has been converted to `tiny.gguf`.
    pub fn converted(recorded: &Recorded) -> Self {
        let setup = Self::new();
        recorded.save(&setup.path("folder"));
        fs::remove_file(setup.path("tiny.gguf")).unwrap();
        setup.call("convert folder tiny.gguf --type f32", &[]).stdout();
        setup
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().with_file_name(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// `llm-cli` in the model's folder. The words of `line` are split at spaces; `more` are not.
    pub fn command(&self, line: &str, more: &[&str]) -> Command {
        // An emulator, when the tests themselves run in one.
        let runner = env::var("SISKIN_RUNNER").unwrap_or_default();
        let mut words =
            runner.split_whitespace().chain([env!("CARGO_BIN_EXE_llm-cli")]).map(OsStr::new);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(line.split_whitespace()).args(more);
        command.current_dir(self.0.path().parent().unwrap()).env_remove("CLICOLOR_FORCE");
        self.set_device(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// No test depends on the machine's GPUs, or on what has been learnt of them.
    fn set_device(&self, command: &mut Command) {
        command.env("SISKIN_DEVICE", device().to_string());
        command.env("SISKIN_DEVICE_CACHE", self.path("devices"));
    }

    pub fn call(&self, line: &str, more: &[&str]) -> Ending {
        Ending(self.command(line, more).stdin(Stdio::null()).output().unwrap())
    }

    /// Runs `llm-cli` as the `"$@"` of a shell script.
    #[cfg(unix)]
    pub fn call_from(&self, script: &str, line: &str) -> Ending {
        let (inner, mut shell) = (self.command(line, &[]), Command::new("sh"));
        shell.args(["-c", script, "sh"]).arg(inner.get_program()).args(inner.get_args());
        self.set_device(&mut shell);
        Ending(shell.current_dir(self.path("")).stdin(Stdio::null()).output().unwrap())
    }

    pub fn pipe(&self, input: &str, line: &str) -> Ending {
        let mut child = self.command(line, &[]).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Ending(child.wait_with_output().unwrap())
    }
}

pub struct Ending(pub Output);

impl Ending {
    pub fn stderr(&self) -> &str {
        str::from_utf8(&self.0.stderr).unwrap()
    }

    /// What a run printed, which must have succeeded.
    #[track_caller]
    pub fn stdout(&self) -> &str {
        assert!(self.0.status.success(), "{}", self.stderr());
        str::from_utf8(&self.0.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.stdout()).unwrap()
    }

    /// Checks that a run failed with `code` and no result, and that its message has all of `causes`.
    #[track_caller]
    pub fn fails(&self, code: i32, causes: &[&str]) {
        let message = self.stderr();
        assert_eq!((self.0.status.code(), &*self.0.stdout), (Some(code), &[][..]), "{message}");
        assert!(message.starts_with("error: "), "{message}");
        assert!(causes.iter().all(|cause| message.contains(cause)), "{causes:?} in {message}");
    }
}
