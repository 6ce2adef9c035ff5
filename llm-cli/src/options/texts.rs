//! The texts that `embed` and `rerank` read.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::WrongUsage;
use crate::{input, stdin, terminal};

#[derive(clap::Args)]
pub struct TextOptions {
    /// A text, taken exactly. May be repeated
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Vec<String>,

    /// A file with a text on each line, or - for standard input. They follow those of -p
    #[arg(short, long)]
    file: Option<PathBuf>,

    /// Cut a text that is too long, instead of refusing it
    #[arg(long)]
    pub truncate: bool,
}

impl TextOptions {
    pub fn read(&self) -> Result<Vec<String>> {
        let is_piped = self.prompt.is_empty() && !io::stdin().is_terminal();
        let file = self.file.as_deref().or(is_piped.then_some(Path::new(input::STDIN)));
        let lines = file.map(read_lines).transpose()?.unwrap_or_default();
        if file != Some(Path::new(input::STDIN)) && stdin::has_unread_text() {
            terminal::warning("standard input is not read; give `-f -` to use it");
        }
        let texts = Vec::from_iter(self.prompt.iter().cloned().chain(lines));
        ensure!(
            !texts.is_empty(),
            WrongUsage("no texts: give -p TEXT or -f FILE, or pipe lines in")
        );
        Ok(texts)
    }
}

/// Blank lines at the end are dropped. Dropping any other would part the results from their lines.
fn read_lines(path: &Path) -> Result<Vec<String>> {
    let mut lines = Vec::from_iter(input::read(path)?.lines().map(String::from));
    while lines.pop_if(|line| line.trim().is_empty()).is_some() {}
    if let Some(index) = lines.iter().position(|line| line.trim().is_empty()) {
        bail!("{}: line {} is blank, and each line must hold a text", input::name(path), index + 1);
    }
    Ok(lines)
}
