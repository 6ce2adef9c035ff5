//! Examines a tier in a process of its own, so that a crash or a hang becomes a finding.
//!
//! The child prints a line of JSON before each step, which tells the parent where it died.

use std::{
    env,
    ffi::OsString,
    io::{self, BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Args,
    peak::{self, Peak},
    report::Tier,
    self_test,
};

/// How long one step may take. It allows for a slow phone under an emulator.
const PATIENCE: Duration = Duration::from_secs(120);

/// What a child exits with when the system could not load its program.
const NOT_STARTED: i32 = 127;

/// What a working tier measured, if asked to, or what is wrong with it.
type Finding = Result<Option<Peak>, String>;

#[derive(Serialize, Deserialize)]
enum Event {
    Step(String),
    Done(Finding),
}

/// The child's side.
pub fn serve(args: &Args, tier: &str) -> Result<()> {
    let send = |event| Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&event)?)?);
    send(Event::Done(work(args, tier, &|step| send(Event::Step(step.into())))))
}

/// The parent's side.
pub fn examine(args: &Args, name: &'static str) -> Tier {
    let finding = supervise(args, name).ok().flatten();
    let isolated = finding.is_some();
    // A sandbox may forbid child processes, and an emulator may be unable to start one.
    let finding = finding.unwrap_or_else(|| work(args, name, &|_| Ok(())));
    let (peak, error) = finding.map_or_else(|error| (None, Some(error)), |peak| (peak, None));
    Tier { name, ok: error.is_none(), error, isolated, peak }
}

fn work(args: &Args, tier: &str, announce: &dyn Fn(&str) -> Result<()>) -> Finding {
    let attempt = || {
        announce("starting")?;
        let context = args.context(tier)?;
        self_test::run(&context, announce)?;
        announce("measuring")?;
        args.peak.then(|| peak::measure(&context)).transpose()
    };
    attempt().map_err(|error| format!("{error:#}"))
}

fn command(args: &Args, tier: &str) -> io::Result<Command> {
    // Under an emulator, this holds the words that start a program.
    let runner = env::var("SISKIN_RUNNER").unwrap_or_default();
    let mut words: Vec<OsString> = runner.split_whitespace().map(Into::into).collect();
    words.push(env::current_exe()?.into());

    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(["doctor", "--examine", tier]);
    command.args(args.peak.then_some("--peak"));
    command.args(args.threads.count().map(|threads| format!("--threads={threads}")));
    command.args(args.threads.cpu_mask.as_ref().map(|mask| format!("--cpu-mask={mask}")));
    Ok(command)
}

/// Follows the child to its end. There is no finding if it never started.
fn supervise(args: &Args, tier: &str) -> io::Result<Option<Finding>> {
    let (reader, writer) = io::pipe()?;
    let mut child = command(args, tier)?
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });

    let (mut step, mut finding, mut last_words) = (None, None, String::new());
    let hung = loop {
        match lines.recv_timeout(PATIENCE) {
            Ok(line) => match serde_json::from_str(&line) {
                Ok(Event::Step(name)) => step = Some(name),
                Ok(Event::Done(result)) => finding = Some(result),
                Err(_) => last_words += &format!("\n{line}"),
            },
            Err(end) => break end == RecvTimeoutError::Timeout,
        }
    };
    if hung {
        child.kill()?;
    }
    let status = child.wait()?;
    if step.is_none() && status.code() == Some(NOT_STARTED) {
        return Ok(None);
    }

    let step = step.as_deref().unwrap_or("starting");
    let end = if hung { "hung".into() } else { format!("crashed with {status}") };
    let finding = finding.filter(|_| status.success());
    Ok(Some(finding.unwrap_or_else(|| Err(format!("{step}: {end}{last_words}")))))
}
