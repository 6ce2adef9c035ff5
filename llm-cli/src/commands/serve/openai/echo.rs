//! A prompt that is given back before its completion.

use siskin_llm::{EncodeOptions, Tokenizer};

use super::request::{Given, given_prompts};
use crate::commands::serve::error::Result;
use crate::commands::serve::fields::Fields;
use crate::commands::serve::llama::spell_out;

pub struct Echo {
    pub text: String,
    /// It has no logprob, so no piece tells of it.
    pub first_token: Option<u32>,
    /// How far its tokens start before the text, by a space that the tokenizer adds.
    pub lead: usize,
}

impl Echo {
    /// One for each of a request's prompts.
    pub fn all(tokenizer: &Tokenizer, fields: &Fields) -> Result<Vec<Self>> {
        let echo = |given| {
            Ok(match given {
                Given::Text(text) => {
                    let tokens =
                        tokenizer.encode(text, &EncodeOptions::new().parse_special(true))?;
                    let bytes = tokens.iter().flat_map(|&token| tokenizer.token_bytes(token));
                    let is_spaced = bytes.take(1 + text.len()).eq(format!(" {text}").bytes());
                    Self {
                        text: text.into(),
                        first_token: tokens.first().copied(),
                        lead: is_spaced.into(),
                    }
                }
                Given::Tokens(tokens) => Self {
                    text: spell_out(tokenizer, &tokens)?,
                    first_token: tokens.first().copied(),
                    lead: 0,
                },
            })
        };
        given_prompts(fields)?.into_iter().map(echo).collect()
    }
}
