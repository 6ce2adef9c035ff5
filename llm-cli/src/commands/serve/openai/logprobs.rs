//! Logprobs, which each endpoint writes in its own way.

use serde::{Serialize, Serializer};
use siskin_llm::{Logprob, Piece, Tokenizer};

use crate::commands::serve::spelling::spelled;

/// What OpenAI writes for an impossible token, since JSON has no infinity.
const LOWEST: f32 = -9999.0;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Logprobs {
    Chat {
        content: Vec<Entry>,
        refusal: (),
    },
    Text {
        tokens: Vec<String>,
        token_logprobs: Vec<Option<f32>>,
        top_logprobs: Vec<Option<Alternatives>>,
        text_offset: Vec<usize>,
    },
}

#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    chosen: Token,
    top_logprobs: Vec<Token>,
    /// False for the first token of a prompt, which nothing predicts.
    #[serde(skip)]
    is_scored: bool,
}

/// An object from tokens to logprobs. They stay `f32`s, which a `serde_json::Value` would widen and
/// so write with other digits than `token_logprobs` has.
pub struct Alternatives(Vec<(String, f32)>);

impl Alternatives {
    /// As with OpenAI, the chosen token is always there. It keeps its own logprob even if a likelier
    /// token reads the same, as parts of characters do.
    fn new(chosen: &Token, likeliest: &[Token]) -> Self {
        let mut all: Vec<(String, f32)> = Vec::new();
        for other in likeliest.iter().chain([chosen]) {
            if all.iter().all(|(token, _)| *token != other.token) {
                let logprob = if other.token == chosen.token { chosen } else { other }.logprob;
                all.push((other.token.clone(), logprob));
            }
        }
        Self(all)
    }
}

impl Serialize for Alternatives {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(token, logprob)| (token, logprob)))
    }
}

#[derive(Serialize)]
struct Token {
    token: String,
    logprob: f32,
    bytes: Vec<u8>,
}

impl Token {
    fn new(id: u32, logprob: f32, tokenizer: &Tokenizer) -> Self {
        let token = String::from_utf8_lossy(&spelled(tokenizer, id)).into();
        Self { token, logprob: logprob.max(LOWEST), bytes: tokenizer.token_bytes(id) }
    }
}

impl Entry {
    fn new(logprob: &Logprob, tokenizer: &Tokenizer) -> Self {
        let token = |it: &Logprob| Token::new(it.token(), it.value(), tokenizer);
        let top_logprobs = logprob.alternatives().iter().map(token).collect();
        Self { chosen: token(logprob), top_logprobs, is_scored: true }
    }
}

/// The entries of an echoed prompt. A piece has no logprob for its `first` token.
pub fn prompt_entries(first: Option<u32>, piece: &Piece, tokenizer: &Tokenizer) -> Vec<Entry> {
    let unscored = |id| Entry {
        chosen: Token::new(id, 0.0, tokenizer),
        top_logprobs: Vec::new(),
        is_scored: false,
    };
    let rest = piece.prompt_logprobs().iter().map(|logprob| Entry::new(logprob, tokenizer));
    first.map(unscored).into_iter().chain(rest).collect()
}

/// An end token is no part of the answer, so it has no entry. But after an echo it has, since
/// evaluation harnesses drop the last entry unseen.
pub fn entries(piece: &Piece, tokenizer: &Tokenizer, is_echoed: bool) -> Vec<Entry> {
    let chosen = piece.logprobs().iter().filter(|it| is_echoed || !tokenizer.is_end(it.token()));
    chosen.map(|logprob| Entry::new(logprob, tokenizer)).collect()
}

impl Logprobs {
    pub fn for_chat(content: Vec<Entry>) -> Self {
        Self::Chat { content, refusal: () }
    }

    /// `offset` counts the characters of the tokens so far, of which `lead` come before the text.
    pub fn for_text(entries: Vec<Entry>, offset: &mut usize, lead: usize) -> Self {
        let columns = entries.into_iter().map(|Entry { chosen, top_logprobs, is_scored }| {
            let start = offset.saturating_sub(lead);
            let continues_character = |byte: &&u8| (0x80..0xc0).contains(*byte);
            *offset += chosen.bytes.len() - chosen.bytes.iter().filter(continues_character).count();
            let top = Alternatives::new(&chosen, &top_logprobs);
            (chosen.token, is_scored.then_some(chosen.logprob), is_scored.then_some(top), start)
        });
        let (tokens, token_logprobs, top_logprobs, text_offset) = columns.collect();
        Self::Text { tokens, token_logprobs, top_logprobs, text_offset }
    }
}
