//! Tells a command's flags from their values, and spells llama.cpp's flags as clap reads them.

use std::ffi::{OsStr, OsString};

use clap::{Arg, Command};

use super::llama_cpp;

/// What one command makes of some words.
#[derive(Default)]
pub struct Reading {
    /// The words for clap.
    pub words: Vec<OsString>,
    /// The long names of the flags that it has.
    pub known: Vec<String>,
    /// The flags that it lacks, as they were typed but without any value.
    pub unknown: Vec<String>,
    /// The words that are neither flags nor the values of known ones.
    pub operands: Vec<OsString>,
}

/// A word that is one of a command's flags.
pub struct Flag<'c> {
    arg: &'c Arg,
    word: OsString,
    /// As in `-t4` or `--threads=4`.
    holds_value: bool,
}

impl Reading {
    pub fn new(command: &Command, words: &[OsString]) -> Self {
        let (mut reading, mut words) = (Self::default(), words.iter().peekable());
        while let Some(word) = words.next_if(|word| *word != "--") {
            if !is_flag(word) {
                reading.operands.push(word.clone());
                reading.words.push(word.clone());
            } else if let Some(flag) = Flag::find(command, word) {
                let value = words.next_if(|next| flag.takes(next));
                reading.push(flag, value);
            } else {
                reading.unknown.push(name(&word.to_string_lossy()).into());
                reading.words.push(word.clone());
            }
        }
        reading.words.extend(words.cloned());
        reading
    }

    pub fn has(&self, long: &str) -> bool {
        self.known.iter().any(|name| name == long)
    }

    fn push(&mut self, flag: Flag, value: Option<&OsString>) {
        self.known.extend(flag.arg.get_long().map(String::from));
        // To llama-server, `-np -1` asks for the default.
        let is_default = flag.word == "--parallel=-1"
            || flag.word == "--parallel" && value.is_some_and(|value| value == "-1");
        if !is_default {
            self.words.push(flag.word);
            self.words.extend(value.cloned());
        }
    }
}

impl<'c> Flag<'c> {
    pub fn find(command: &'c Command, word: &OsStr) -> Option<Self> {
        let text = word.to_string_lossy();
        let name = name(&text);
        if !name.starts_with("--") && !llama_cpp::is_short_name(name) {
            return Self::among_letters(command, word);
        }
        let (long, value) = (llama_cpp::long_name(name)?, &text[name.len()..]);
        let arg = command.get_arguments().find(|arg| {
            let aliases = arg.get_all_aliases().unwrap_or_default();
            arg.get_long() == Some(&long) || aliases.contains(&&*long)
        })?;
        let spelling = format!("--{long}");
        // A word that needs no change keeps a value that is not UTF-8.
        let word = if spelling == name { word.into() } else { (spelling + value).into() };
        Some(Self { arg, word, holds_value: !value.is_empty() })
    }

    /// The last flag of a word such as `-t`, `-t4` or `-qn5`.
    fn among_letters(command: &'c Command, word: &OsStr) -> Option<Self> {
        let text = word.to_string_lossy();
        let mut letters = text.strip_prefix('-')?.chars();
        loop {
            let letter = letters.next()?;
            let arg = command.get_arguments().find(|arg| {
                let aliases = arg.get_all_short_aliases().unwrap_or_default();
                arg.get_short() == Some(letter) || aliases.contains(&letter)
            })?;
            let has_more = !letters.as_str().is_empty();
            if !has_more || arg.get_action().takes_values() {
                return Some(Self { arg, word: word.into(), holds_value: has_more });
            }
            // Clap would print the help for any word that starts with `-h`, and report success.
            if letter == 'h' {
                return None;
            }
        }
    }

    /// Whether the next word is this flag's value.
    pub fn takes(&self, next: &OsStr) -> bool {
        let wants_value = self.arg.get_action().takes_values() && !self.holds_value;
        wants_value && (self.arg.is_allow_hyphen_values_set() || !is_flag(next))
    }
}

/// A lone dash is standard input, and a negative number is a value.
pub fn is_flag(word: &OsStr) -> bool {
    matches!(word.as_encoded_bytes(), [b'-', next, ..] if !next.is_ascii_digit() && *next != b'.')
}

/// A flag without its `=VALUE`, which may be a secret.
pub fn name(word: &str) -> &str {
    word.split_once('=').map_or(word, |(name, _)| name)
}
