//! Logprobs, which each endpoint writes in its own way.

use serde::{Serialize, Serializer};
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
        top_logprobs: Vec<Alternatives>,
        text_offset: Vec<usize>,
    },
}

#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    chosen: Token,
    top_logprobs: Vec<Token>,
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
            let top = Alternatives::new(&chosen, &top_logprobs);
            (chosen.token, chosen.logprob, top, start)
        });
        let (tokens, token_logprobs, top_logprobs, text_offset) = columns.collect();
        Self::Text { tokens, token_logprobs, top_logprobs, text_offset }
    }
}
