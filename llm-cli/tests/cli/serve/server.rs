//! A running `llm-cli serve`.

use std::io::{BufRead, BufReader, read_to_string};
use std::ops::Deref;
use std::process::{Child, ChildStderr, Command};
use std::thread;
use std::time::{Duration, Instant};

use super::client::Client;
use crate::program::Setup;

/// A context that an answer would take hours to fill.
pub const ENDLESS: &str = "-c 2000000";

/// A child that does not outlive its test.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Server {
    pub process: Process,
    client: Client,
    /// What it printed before it was ready.
    pub greeting: String,
    log: BufReader<ChildStderr>,
}

impl Server {
    pub fn start(flags: &str) -> Self {
        Self::spawn(&mut Self::command(&Setup::new(), flags))
    }

    pub fn command(setup: &Setup, flags: &str) -> Command {
        let mut command = setup.command(&format!("serve -m tiny.gguf -t 1 --port 0 {flags}"), &[]);
        command.env_remove("SISKIN_API_KEY");
        command
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut process = Process(command.spawn().unwrap());
        let (mut log, mut greeting) =
            (BufReader::new(process.0.stderr.take().unwrap()), String::new());
        while !greeting.contains("http://") {
            assert!(log.read_line(&mut greeting).unwrap() > 0, "{greeting}");
        }
        let port = greeting.trim().rsplit(':').next().unwrap().parse().unwrap();
        Self { process, client: Client::new(port), greeting, log }
    }

    /// A series of `/metrics`, without its prefix. One that has not appeared yet is 0.
    pub fn metric(&self, series: &str) -> f64 {
        let (report, start) = (self.get("/metrics").text, format!("siskin_{series} "));
        report
            .lines()
            .find_map(|line| line.strip_prefix(&start))
            .map_or(0.0, |v| v.parse().unwrap())
    }

    #[track_caller]
    pub fn wait_for(&self, series: &str, value: f64) {
        eventually(series, || self.metric(series) == value);
    }

    /// Kills it, and gives what it has printed since its greeting.
    pub fn last_words(self) -> String {
        drop(self.process);
        read_to_string(self.log).unwrap()
    }

    /// Sends SIGTERM, and waits until the server says that it is stopping.
    #[cfg(unix)]
    pub fn terminate(&mut self) {
        let kill = format!("kill -TERM {}", self.process.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!((&mut self.log).lines().any(|line| line.unwrap().contains("stopp")));
    }

    #[cfg(unix)]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the server's exit", || self.process.0.try_wait().unwrap().is_some());
        self.process.0.wait().unwrap().code()
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// The limit is there only to turn a hang into a failure.
#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(300), "still waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}
