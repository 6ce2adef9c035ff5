//! What a line of input means.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::input::STDIN;

/// Each command as it is typed, and what it does.
pub const COMMANDS: [(&str, &str); 8] = [
    ("/help", "show this"),
    ("/clear", "forget the conversation, but not the system prompt"),
    ("/regen", "answer the last message again"),
    ("/read FILE", "put a text file before your next message"),
    ("/image FILE", "show the model a picture with your next message"),
    ("/save FILE", "keep the conversation, and what the model has read of it"),
    ("/load FILE", "go on with a saved conversation"),
    ("/exit", "leave, as Ctrl-D does"),
];

pub enum Entry<'a> {
    Blank,
    Say(&'a str),
    Help,
    Clear,
    Regen,
    Read(PathBuf),
    Image(PathBuf),
    Save(PathBuf),
    Load(PathBuf),
    Exit,
}

impl<'a> Entry<'a> {
    pub fn parse(line: &'a str) -> Result<Self> {
        if line.trim().is_empty() {
            return Ok(Self::Blank);
        }
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // A path, a comment or a paste may start with a slash too.
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "?-_".contains(c));
        if !word.strip_prefix('/').is_some_and(is_name) || line.trim_end().contains('\n') {
            return Ok(Self::Say(line));
        }
        Ok(match (word, rest.trim()) {
            ("/help" | "/?", "") => Self::Help,
            ("/clear", "") => Self::Clear,
            ("/regen", "") => Self::Regen,
            ("/exit" | "/quit", "") => Self::Exit,
            ("/read" | "/image" | "/save" | "/load", "") => {
                bail!("{word} needs the name of a file")
            }
            ("/read", name) => Self::Read(path(name)),
            ("/image", name) => Self::Image(path(name)),
            ("/save", name) => Self::Save(path(name)),
            ("/load", name) => Self::Load(path(name)),
            _ if COMMANDS.iter().any(|(usage, _)| *usage == word) => {
                bail!("{word} takes nothing after it")
            }
            _ => {
                bail!("{word} is not a command; see /help, or put a space first to send it as text")
            }
        })
    }
}

/// A file's name as a person types it, or as a terminal spells one that is dropped on it.
fn path(typed: &str) -> PathBuf {
    let unquoted =
        ['"', '\''].iter().find_map(|&mark| typed.strip_prefix(mark)?.strip_suffix(mark));
    let name = match unquoted {
        Some(name) => name.into(),
        None => rustyline::completion::unescape(typed, cfg!(unix).then_some('\\')),
    };
    match (name.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ if name == STDIN => Path::new(".").join(STDIN),
        _ => name.into_owned().into(),
    }
}

pub fn help() -> String {
    let commands = COMMANDS.map(|(usage, purpose)| format!("  {usage:13}{purpose}\n")).concat();
    commands
        + "Ctrl-C stops an answer. The arrow keys and Ctrl-R recall what you typed, and Tab completes.\n\
           A paste is one message. To type several lines, end each but the last with \\.\n"
}
