//! Text files as people save them.

use std::io::{self, Read};
use std::path::Path;
use std::{fs, str};

use anyhow::{Context, Result, bail};
use encoding_rs::UTF_8;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// Reads UTF-8, or UTF-16 with a byte-order mark. Line ends become LF, and the last is dropped.
pub fn read(path: &Path) -> Result<String> {
    let read = || -> Result<String> {
        if path != STDIN {
            return decode(&fs::read(path)?);
        }
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        decode(&bytes)
    };
    read().with_context(|| name(path))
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
