//! Where the text comes from.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::WrongUsage;
use crate::input;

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
    pub fn read(&self) -> Result<String> {
        match (&self.file, &self.prompt) {
            (Some(file), Some(prompt)) => Ok(format!("{}\n\n{prompt}", read_file(file)?)),
            (Some(file), None) => read_file(file),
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

/// An empty file is more likely a failed export than a prompt.
fn read_file(path: &Path) -> Result<String> {
    let text = input::read(path)?;
    ensure!(!text.is_empty(), "{}: is empty", input::name(path));
    Ok(text)
}
