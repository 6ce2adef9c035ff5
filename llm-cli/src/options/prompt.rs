//! Where the text comes from.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::WrongUsage;
use crate::{input, stdin, terminal};

#[derive(clap::Args)]
pub struct PromptOptions {
    /// The text, taken exactly. With -f, it follows the file after a blank line
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,

    /// A file that holds the text, or - for standard input
    #[arg(short, long)]
    file: Option<PathBuf>,
}

impl PromptOptions {
    /// The text, for a command that reads nothing else.
    pub fn read(&self) -> Result<String> {
        self.text().inspect(|_| self.warn_of_unread_input())
    }

    /// Text that was piped in beside `-p` or `-f` is left alone, as a script may count on.
    pub fn warn_of_unread_input(&self) {
        let (is_used, advice) = match &self.file {
            Some(file) => (
                [input::STDIN, "/dev/stdin", "/dev/fd/0"].iter().any(|&name| file == name),
                "give `-f -` instead of the file to use it",
            ),
            None => (self.prompt.is_none(), "add `-f -` to put it before the prompt"),
        };
        if !is_used && stdin::has_unread_text() {
            terminal::warning(format_args!("standard input is not read; {advice}"));
        }
    }

    pub fn text(&self) -> Result<String> {
        match (&self.file, &self.prompt) {
            (Some(file), Some(prompt)) => Ok(format!("{}\n\n{prompt}", input::read_prompt(file)?)),
            (Some(file), None) => input::read_prompt(file),
            (None, Some(prompt)) => Ok(prompt.clone()),
            (None, None) => {
                let is_piped = !io::stdin().is_terminal();
                let piped = is_piped.then(|| input::read(Path::new(input::STDIN))).transpose()?;
                let missing = WrongUsage("no prompt: give -p TEXT or -f FILE, or pipe text in");
                Ok(piped.filter(|text| !text.is_empty()).ok_or(missing)?)
            }
        }
    }
}
