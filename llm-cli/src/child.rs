//! Does work in a process of its own, so that a crash or a hang becomes a finding.
//!
//! The child prints a line of JSON before each step, which tells the parent where it died.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use siskin_llm::isolation::Outcome;

/// What a child exits with when the system could not load its program.
const NOT_STARTED: i32 = 127;

/// A driver that fails may print without end.
const MOST_LINES: usize = 20;

#[derive(Serialize, Deserialize)]
enum Event<T> {
    Step(String),
    Done(T),
}

/// How a child ended, and what it printed beside its events.
pub struct Ending<T> {
    pub outcome: Outcome<T>,
    pub output: Vec<String>,
}

/// The child's side. `work` calls its argument with the name of each step.
pub fn serve<T: Serialize>(work: impl FnOnce(&dyn Fn(&str)) -> Result<T>) -> Result<()> {
    // The parent holds the pipe open. Once it has gone, nobody would end a child that hangs.
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1);
    });
    let send = |event: Event<T>| Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&event)?)?);
    send(Event::Done(work(&|step| drop::<Result<()>>(send(Event::Step(step.into()))))?))
}

/// The parent's side: runs `llm-cli doctor` with these arguments, and allows each step `patience`.
pub fn run<T: DeserializeOwned>(arguments: &[OsString], patience: Duration) -> Ending<T> {
    let mut output = Vec::new();
    let outcome = supervise(arguments, patience, &mut output).unwrap_or(Outcome::NotStarted);
    Ending { outcome, output }
}

fn command() -> io::Result<Command> {
    // Under an emulator, this holds the words that start a program.
    let runner = env::var("SISKIN_RUNNER").unwrap_or_default();
    let mut words: Vec<OsString> = runner.split_whitespace().map(Into::into).collect();
    words.push(env::current_exe()?.into());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg("doctor");
    Ok(command)
}

fn supervise<T: DeserializeOwned>(
    arguments: &[OsString],
    patience: Duration,
    output: &mut Vec<String>,
) -> io::Result<Outcome<T>> {
    let (reader, writer) = io::pipe()?;
    let mut child = command()?
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let _lifeline = child.stdin.take();
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });

    let (mut step, mut answer, mut began) = (None, None, Instant::now());
    let hung = loop {
        let left = patience.checked_sub(began.elapsed()).ok_or(RecvTimeoutError::Timeout);
        match left.and_then(|left| lines.recv_timeout(left)) {
            // A driver may have left a line of its own unfinished.
            Ok(line) => match serde_json::from_str(&line[line.find("{\"").unwrap_or(0)..]) {
                Ok(Event::Step(name)) => (step, began) = (Some(name), Instant::now()),
                Ok(Event::Done(result)) => answer = Some(result),
                Err(_) => output.extend((output.len() < MOST_LINES).then_some(line)),
            },
            Err(end) => break end == RecvTimeoutError::Timeout,
        }
    };
    let at = step.as_deref().unwrap_or("starting");
    if hung {
        // One that is stuck in the kernel's driver may never die, so only a thread waits for it.
        let _ = child.kill();
        thread::spawn(move || child.wait());
        return Ok(Outcome::Hung(format!("{at}: hung for {} s", patience.as_secs())));
    }
    let status = child.wait()?;
    Ok(match answer {
        Some(answer) if status.success() => Outcome::Done(answer),
        _ if step.is_none() && status.code() == Some(NOT_STARTED) => Outcome::NotStarted,
        _ if was_interrupted(status) => Outcome::Interrupted,
        _ => Outcome::Crashed(format!("{at}: crashed with {status}")),
    })
}

/// Ctrl-C and a service's stop reach the child too.
#[cfg(unix)]
fn was_interrupted(status: ExitStatus) -> bool {
    use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGTERM};
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    [SIGHUP, SIGINT, SIGTERM].into_iter().any(|stop| signal == Some(stop as i32))
}

#[cfg(not(unix))]
fn was_interrupted(status: ExitStatus) -> bool {
    const STATUS_CONTROL_C_EXIT: u32 = 0xc000_013a;
    status.code() == Some(STATUS_CONTROL_C_EXIT.cast_signed())
}
