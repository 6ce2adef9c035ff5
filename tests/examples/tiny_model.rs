//! Writes the model on which the C and Java interfaces are tested: `tiny_model FILE`

use std::{env, fs, io};

use siskin_tests::TinyModel;

fn main() -> io::Result<()> {
    let path = env::args_os().nth(1).ok_or(io::Error::other("no file is named"))?;
    // With so long a context, an answer goes on until a test stops it.
    fs::write(path, TinyModel::new("llama", 1).set("llama.context_length", 1u32 << 20).to_bytes())
}
