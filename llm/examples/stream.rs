//! Streams one answer: `cargo run --release -p siskin-llm --example stream MODEL.gguf QUESTION`.

use std::error::Error;
use std::io::{self, Write};

use siskin_llm::{Chat, GenerateOptions, Message, Model, Sampling};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path, question] = &arguments[..] else { Err("usage: stream MODEL.gguf QUESTION")? };
    let model = Model::open(path)?;
    let mut chat = Chat::new();
    chat.push(Message::user(question));

    let options = GenerateOptions::new().max_tokens(200).sampling(Sampling::new().temperature(0.3));
    for piece in model.session().generate(&model.chat_prompt(&chat)?, &options) {
        let piece = piece?;
        print!("{piece}");
        io::stdout().flush()?;
        if let Some(finish) = piece.finish() {
            println!("\n({finish:?} after {} tokens)", piece.usage().generated_tokens());
        }
    }
    Ok(())
}
