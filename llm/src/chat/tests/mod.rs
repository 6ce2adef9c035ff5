mod limits;
mod prompts;
mod rendering;
mod replies;

use super::{Chat, Message};
use crate::Tokenizer;
use crate::tokenizer::tests::fixtures;

/// A byte-level vocabulary that wants BOS, with two styles of thought in control tokens.
fn tokenizer() -> Tokenizer {
    let controls = ["[THINK]", "[/THINK]", "<|channel>", "<channel|>"].map(|marker| (marker, 3));
    fixtures::load(&fixtures::keys("gpt2", "llama-bpe", &controls))
}

fn chat(messages: impl IntoIterator<Item = Message>) -> Chat {
    let mut chat = Chat::new();
    messages.into_iter().for_each(|message| chat.push(message));
    chat
}
