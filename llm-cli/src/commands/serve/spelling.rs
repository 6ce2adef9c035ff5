//! Tokens as clients see them, with control tokens spelt out.

use siskin_llm::Tokenizer;

use super::error::{ApiError, Result};

pub fn spelled(tokenizer: &Tokenizer, token: u32) -> Vec<u8> {
    let control = tokenizer.spelling(token).filter(|_| tokenizer.is_control(token));
    control.map_or_else(|| tokenizer.token_bytes(token), Into::into)
}

pub fn spell_out(tokenizer: &Tokenizer, tokens: &[u32]) -> Result<String> {
    if let Some(token) = tokens.iter().find(|&&token| token as usize >= tokenizer.vocabulary_size())
    {
        return Err(ApiError::invalid(format_args!("the token {token} is outside the vocabulary")));
    }
    let bytes = Vec::from_iter(tokens.iter().flat_map(|&token| spelled(tokenizer, token)));
    Ok(String::from_utf8_lossy(&bytes).into())
}
