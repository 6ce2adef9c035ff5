//! Watches a load, and stops it or the answer when you press Enter:
//! `cargo run --release -p siskin-llm --example cancel MODEL.gguf`.

use std::error::Error;
use std::io::{self, Write};
use std::thread;

use siskin_llm::{Cancel, ErrorKind, Finish, GenerateOptions, Model, Prompt};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: cancel MODEL.gguf")?;
    let cancel = Cancel::new();
    let button = cancel.clone();
    thread::spawn(move || {
        io::stdin().lines().next();
        button.cancel();
    });

    let builder = Model::builder().cancel(&cancel).on_progress(|load| {
        eprint!("\rLoading: {}%", 100 * load.done() / load.total().max(1));
    });
    let loaded = builder.open(path);
    eprintln!();
    // A cancelled load is an error, since there is no model to give.
    let model = match loaded {
        Err(error) if error.kind() == ErrorKind::Cancelled => return Ok(()),
        loaded => loaded?,
    };

    // A cancelled answer is not: it ends early, and its session stays usable.
    let options = GenerateOptions::new().ignore_eos(true).cancel(&cancel);
    for piece in model.session().generate(&Prompt::text("Once upon a time"), &options) {
        let piece = piece?;
        print!("{piece}");
        io::stdout().flush()?;
        if piece.finish() == Some(Finish::Cancelled) {
            println!("\n(stopped after {} tokens)", piece.usage().generated_tokens());
        }
    }
    Ok(())
}
