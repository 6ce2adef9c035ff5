//! Text files as people save them.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::UTF_8;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// Far more than any context holds. A device may never end, and a model is no prompt.
const MOST_BYTES: u64 = 64 << 20;

/// Reads UTF-8, or UTF-16 with a byte-order mark. Line ends become LF, and the last is dropped.
pub fn read(path: &Path) -> Result<String> {
    let read = || -> Result<String> {
        let source: Box<dyn Read> =
            if path == STDIN { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        source.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
        check_length(&bytes)?;
        decode(&bytes)
    };
    read().with_context(|| name(path))
}

/// Like [`read`], but an empty file is more likely a failed export than a prompt.
pub fn read_prompt(path: &Path) -> Result<String> {
    let text = read(path)?;
    ensure!(!text.is_empty(), "{}: is empty", name(path));
    Ok(text)
}

/// The next line of standard input, unless that has ended.
pub fn line() -> io::Result<Option<String>> {
    let line = io::stdin().lock().take(MOST_BYTES + 1).lines().next().transpose()?;
    line.iter().try_for_each(|line| check_length(line.as_bytes()))?;
    Ok(line.map(|line| line.trim_start_matches('\u{feff}').to_owned()))
}

fn check_length(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("has more than {} MiB of text", MOST_BYTES >> 20)));
    }
    Ok(())
}

/// Reads a file and makes something of its text, naming the file if either fails.
pub fn parse<T>(path: &Path, parse: impl FnOnce(&str) -> siskin_llm::Result<T>) -> Result<T> {
    parse(&read(path)?).with_context(|| name(path))
}

/// What a message calls the file.
pub fn name(path: &Path) -> String {
    if path == STDIN { "standard input".into() } else { path.display().to_string() }
}

fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    match str::from_utf8(bytes) {
        _ if !is_malformed => {}
        Err(error) if encoding == UTF_8 => {
            bail!("not valid UTF-8 at byte {}; save the file as UTF-8", error.valid_up_to())
        }
        _ => bail!("not valid {}; save the file as UTF-8", encoding.name()),
    }
    if text.contains('\0') {
        bail!(
            "has NUL bytes, so it is not text, or is UTF-16 with no byte-order mark; save it as UTF-8"
        );
    }
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
    Ok(text)
}
