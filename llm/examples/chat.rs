//! A conversation on standard input: `cargo run --release -p siskin-llm --example chat MODEL.gguf`.

use std::error::Error;
use std::io::{self, Write};

use siskin_llm::{Chat, GenerateOptions, Message, Model};

const ANSWER_TOKENS: usize = 400;

fn main() -> Result<(), Box<dyn Error>> {
    let model = Model::open(std::env::args_os().nth(1).ok_or("usage: chat MODEL.gguf")?)?;
    let (mut session, mut chat) = (model.session(), Chat::new());
    let options = GenerateOptions::new().max_tokens(ANSWER_TOKENS);

    for line in io::stdin().lines() {
        chat.push(Message::user(line?));
        let dropped = model.fit_chat(&mut chat, ANSWER_TOKENS)?;
        if dropped > 0 {
            eprintln!("(the oldest {dropped} messages no longer fit)");
        }
        // The prompt is the whole conversation, but the session reads only what is new to it.
        let mut answer = String::new();
        for piece in session.generate(&model.chat_prompt(&chat)?, &options) {
            let piece = piece?;
            print!("{piece}");
            io::stdout().flush()?;
            answer += piece.text();
        }
        println!();
        chat.push(Message::assistant(answer));
    }
    Ok(())
}
