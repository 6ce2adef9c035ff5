//! Prepares the arguments for clap, so that a line that was written for llama.cpp either works or
//! is refused by the names of its flags.

mod flags;
mod llama_cpp;
#[cfg(test)]
mod tests;

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Command, Error};

use self::flags::{Flag, Reading};

const LIST_DEVICES: &str = "list-devices";

/// A command line in the spelling that clap reads.
pub struct Arguments {
    /// The program's name comes first.
    pub words: Vec<OsString>,
    /// The command that was chosen for a line that named none.
    pub implied_command: Option<&'static str>,
    /// Whether it has `--list-devices`, before or after the command.
    pub lists_devices: bool,
}

impl Arguments {
    pub fn new(mut cli: Command, words: &[OsString]) -> Result<Self, Error> {
        // This gives each command its `--help` and the global flags.
        cli.build();
        let (start, rest) = words.split_at(command_position(&cli, words));
        let (program, global) = start.split_at(start.len().min(1));
        let global = Reading::new(&cli, global);
        let (lists_devices, start) = (global.has(LIST_DEVICES), [program, &global.words].concat());
        let named = rest.first().and_then(|name| cli.find_subcommand(name));
        let (command, reading, implied_command) = match (named, rest) {
            (Some(command), [_, rest @ ..]) => (command, Reading::new(command, rest), None),
            (_, [first, ..]) if flags::is_flag(first) && !lists_devices => {
                let (name, command, reading) = imply_command(&cli, rest).ok_or_else(|| {
                    let flag = first.to_string_lossy();
                    let advice = "a command such as `run` or `chat` goes before its flags";
                    error(&cli, format!("unexpected argument '{}': {advice}", flags::name(&flag)))
                })?;
                (command, reading, Some(name))
            }
            _ => {
                return Ok(Self {
                    words: [&start, rest].concat(),
                    implied_command: None,
                    lists_devices,
                });
            }
        };
        refuse(command, &reading.unknown)?;
        let lists_devices = lists_devices || reading.has(LIST_DEVICES);
        let words = start.into_iter().chain([command.get_name().into()]).chain(reading.words);
        Ok(Self { words: words.collect(), implied_command, lists_devices })
    }
}

/// The index of the first word after the program's name and its own flags.
fn command_position(cli: &Command, words: &[OsString]) -> usize {
    let mut position = words.len().min(1);
    while let Some(flag) = words.get(position).and_then(|word| Flag::find(cli, word)) {
        position += 1 + usize::from(words.get(position + 1).is_some_and(|next| flag.takes(next)));
    }
    position
}

/// llama.cpp has a program for each command, so its lines name none. If the words name a model,
/// this chooses the command that knows most of their flags.
fn imply_command<'c>(
    cli: &'c Command,
    words: &[OsString],
) -> Option<(&'static str, &'c Command, Reading)> {
    let candidates = ["chat", "run", "serve"].into_iter().filter_map(|name| {
        let command = cli.find_subcommand(name)?;
        Some((name, command, Reading::new(command, words)))
    });
    let best = candidates.min_by_key(|(name, _, reading)| {
        let likeliest = match (reading.has("prompt"), reading.has("parallel")) {
            (true, _) => "run",
            (false, true) => "serve",
            (false, false) => "chat",
        };
        (reading.unknown.len(), *name != likeliest)
    });
    best.filter(|(_, _, reading)| {
        let has_late_command = reading.operands.iter().any(|it| cli.find_subcommand(it).is_some());
        (reading.has("model") || reading.has("hf-repo")) && !has_late_command
    })
}

/// Names all the flags that a command lacks, so that a pasted line is mended in one try.
fn refuse(command: &Command, unknown: &[String]) -> Result<(), Error> {
    let describe = |flag: &String| match llama_cpp::advice(flag) {
        Some(advice) => format!("'{flag}' ({advice})"),
        None => format!("'{flag}'"),
    };
    match unknown {
        [] => Ok(()),
        // Clap names this one too, and suggests what a slip of the hand may have meant.
        [flag] if flag.starts_with("--") && llama_cpp::advice(flag).is_none() => Ok(()),
        _ => {
            let flags: Vec<_> = unknown.iter().map(describe).collect();
            let name = command.get_name();
            Err(error(command, format!("`{name}` does not take {}", flags.join(", "))))
        }
    }
}

fn error(command: &Command, message: String) -> Error {
    command.clone().error(ErrorKind::UnknownArgument, message)
}
