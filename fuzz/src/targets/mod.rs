//! The targets, and what they share.

pub mod hub_folder;
pub mod model;
pub mod packed_cache;
pub mod packed_model;
pub mod picture;
pub mod request;
pub mod saved_session;
pub mod template;
pub mod tokenizer;
#[cfg(fuzzing)]
pub mod tool_calls;

use std::io::Write;

use siskin_llm::{Context, ErrorKind, GenerateOptions, Gguf, Model, Prompt, Result, Sampling};

fn one_thread() -> Context {
    Context::builder().threads(1).build().unwrap()
}

/// Opens some bytes as a file, filled up to `len` with bytes that are ordinary weights of any type.
fn open(bytes: &[u8], len: usize) -> Result<Gguf> {
    let (mut file, len) = (tempfile::tempfile()?, len.max(bytes.len()));
    file.write_all(bytes)?;
    file.write_all(&vec![0x30; len - bytes.len()])?;
    Ok(Gguf::from_file(file, 0, len as u64)?)
}

/// A file after a list of edits, of four bytes each. They are placed from its end.
fn damage(whole: &[u8], edits: &[u8]) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for &[action, low, high, value] in edits.as_chunks().0 {
        let back = usize::from(u16::from_le_bytes([low, high]));
        let Some(at) = bytes.len().checked_sub(1 + back) else { continue };
        let end = bytes.len().min(at + 32 * usize::from(value));
        match action % 5 {
            0 => bytes[at] ^= value,
            1 => bytes.truncate(at),
            2 => bytes.insert(at, value),
            3 => bytes[at..end].fill(0),
            _ => bytes[at..end].rotate_left((end - at) / 64 * 32),
        }
    }
    bytes
}

fn generate(model: &Model, prompt: &Prompt) -> Result<()> {
    let options = GenerateOptions::new().max_tokens(2).sampling(Sampling::new().seed(1));
    model.session().generate(prompt, &options).try_for_each(|piece| piece.map(drop))
}

/// An input may be refused, but not with a fault of Siskin's own.
fn is_accepted<T>(outcome: Result<T>) -> bool {
    outcome.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).is_ok()
}
