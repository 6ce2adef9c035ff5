//! Reads a long text once, and times that beside saving and restoring it.
//!
//! `cargo run --release -p siskin-llm --example resume -- MODEL FILE`

use std::error::Error;
use std::time::Instant;

use siskin_llm::{Model, SavedSession};

const TOKENS: usize = 4096;

fn main() -> Result<(), Box<dyn Error>> {
    let [path, file] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: resume MODEL FILE".into());
    };
    let model = Model::open(path)?;
    let text = "The harbour office opens at eight and closes at five. ".repeat(TOKENS / 8);
    let tokens = model.tokenizer().encode(&text, &Default::default())?;

    let (mut session, started) = (model.session(), Instant::now());
    session.eval(&tokens[..TOKENS], 0)?;
    println!("read {TOKENS} tokens in {:.2?}", started.elapsed());

    let started = Instant::now();
    session.save(file)?;
    println!("saved {} bytes in {:.2?}", std::fs::metadata(file)?.len(), started.elapsed());

    // As another process would.
    let (mut session, started) = (Model::open(path)?.session(), Instant::now());
    let restored = session.restore(SavedSession::open(file)?)?;
    println!("restored {restored} tokens in {:.2?}", started.elapsed());
    Ok(())
}
