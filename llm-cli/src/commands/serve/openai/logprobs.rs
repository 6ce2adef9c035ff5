//! Logprobs, which each endpoint writes in its own way.

use serde::Serialize;
use serde_json::{Map, Value};
use siskin_llm::{Logprob, Piece, Tokenizer};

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
        token_logprobs: Vec<f32>,
        top_logprobs: Vec<Map<String, Value>>,
        text_offset: Vec<usize>,
    },
}

#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    chosen: Token,
    top_logprobs: Vec<Token>,
}

#[derive(Serialize)]
struct Token {
    token: String,
    logprob: f32,
    bytes: Vec<u8>,
}

impl Token {
    fn new(logprob: &Logprob, tokenizer: &Tokenizer) -> Self {
        let (id, logprob) = (logprob.token(), logprob.value().max(LOWEST));
        let bytes = tokenizer.token_bytes(id);
        let control = tokenizer.spelling(id).filter(|_| tokenizer.is_control(id));
        let token = control.map_or_else(|| String::from_utf8_lossy(&bytes), Into::into).into();
        Self { token, logprob, bytes }
    }
}

/// An end token is no part of the answer, so it has no entry.
pub fn entries(pieces: &[Piece], tokenizer: &Tokenizer) -> Vec<Entry> {
    let token = |logprob| Token::new(logprob, tokenizer);
    let chosen = pieces.iter().flat_map(Piece::logprobs);
    chosen
        .filter(|logprob| !tokenizer.is_end(logprob.token()))
        .map(|logprob| Entry {
            chosen: token(logprob),
            top_logprobs: logprob.alternatives().iter().map(token).collect(),
        })
        .collect()
}

impl Logprobs {
    pub fn for_chat(content: Vec<Entry>) -> Self {
        Self::Chat { content, refusal: () }
    }

    /// `offset` counts the characters of the answer so far.
    pub fn for_text(entries: Vec<Entry>, offset: &mut usize) -> Self {
        let columns = entries.into_iter().map(|Entry { chosen, top_logprobs }| {
            let start = *offset;
            let continues_character = |byte: &&u8| (0x80..0xc0).contains(*byte);
            *offset += chosen.bytes.len() - chosen.bytes.iter().filter(continues_character).count();
            let mut top = Map::new();
            for other in top_logprobs {
                top.entry(other.token).or_insert(other.logprob.into());
            }
            (chosen.token, chosen.logprob, top, start)
        });
        let (tokens, token_logprobs, top_logprobs, text_offset) = columns.collect();
        Self::Text { tokens, token_logprobs, top_logprobs, text_offset }
    }
}
