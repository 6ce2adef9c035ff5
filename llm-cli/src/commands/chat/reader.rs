//! Where the user's lines come from: a line editor on a terminal, or else a pipe.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{Behavior, CompletionType, Config, Editor, Helper};

use super::entry::COMMANDS;
use crate::{input, terminal};

const HISTORY_ENTRIES: usize = 1000;
/// How the editor's own history files start.
const HISTORY_MARK: &[u8] = b"#V2";

pub struct Reader {
    /// There is none for a pipe.
    editor: Option<Editor<Completion, FileHistory>>,
    history: Option<PathBuf>,
}

impl Reader {
    pub fn new(history: Option<PathBuf>) -> Result<Self> {
        if !io::stdin().is_terminal() {
            return Ok(Self { editor: None, history: None });
        }
        // Standard output carries only the answers, even when it is a file.
        let behavior =
            if io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
        let config = Config::builder().behavior(behavior).completion_type(CompletionType::List);
        let mut editor = Editor::with_config(config.max_history_size(HISTORY_ENTRIES)?.build())?;
        editor.set_helper(Some(Completion(FilenameCompleter::new())));
        if let Some(path) = history.as_ref().filter(|path| path.is_file()) {
            let name = path.display().to_string();
            // The editor would rewrite any file that it is given.
            let bytes = std::fs::read(path).context(name.clone())?;
            let is_history = bytes.is_empty() || bytes.starts_with(HISTORY_MARK);
            ensure!(is_history, "{name}: is not a history file; give --history a new name");
            editor.load_history(path).context(name)?;
        }
        Ok(Self { editor: Some(editor), history })
    }

    pub fn is_interactive(&self) -> bool {
        self.editor.is_some()
    }

    /// The next entry, which may have several lines, or `None` at the end of the input.
    pub fn next(&mut self) -> Result<Option<String>> {
        let mut entry = String::new();
        loop {
            let line = match &mut self.editor {
                Some(editor) => editor.readline(if entry.is_empty() { "> " } else { ". " }),
                None => input::line().context("standard input")?.ok_or(ReadlineError::Eof),
            };
            match line {
                Ok(line) => match line.strip_suffix('\\') {
                    Some(start) => entry.extend([start, "\n"]),
                    None => return Ok(Some(self.remember(entry + &line))),
                },
                Err(ReadlineError::Interrupted) => {
                    entry.clear();
                    terminal::aside("To leave, press Ctrl-D or type /exit.\n");
                }
                Err(ReadlineError::Eof) if self.is_interactive() => return Ok(None),
                Err(ReadlineError::Eof) => return Ok(entry.pop().map(|_newline| entry)),
                Err(error) => return Err(error).context("standard input"),
            }
        }
    }

    fn remember(&mut self, entry: String) -> String {
        let Some(editor) = &mut self.editor else { return entry };
        if matches!(editor.add_history_entry(&entry), Ok(true))
            && let Some(path) = &self.history
            && let Err(error) = editor.append_history(path)
        {
            terminal::warning(format_args!("{}: cannot keep the history: {error}", path.display()));
            self.history = None;
        }
        entry
    }
}

/// Completes commands, and the file after one.
struct Completion(FilenameCompleter);

impl Completer for Completion {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..cursor];
        if ["/read ", "/image ", "/save ", "/load "]
            .iter()
            .any(|command| typed.starts_with(command))
        {
            return self.0.complete_path(line, cursor);
        }
        let commands = COMMANDS.iter().map(|&(usage, _)| Pair {
            display: usage.into(),
            replacement: usage.trim_end_matches("FILE").into(),
        });
        Ok((0, commands.filter(|command| command.replacement.starts_with(typed)).collect()))
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}
impl Validator for Completion {}
impl Helper for Completion {}
