//! Reads `tokenizer.model`, the protocol buffer that `sentencepiece_model.proto` describes.

use std::path::Path;

use super::{
    json,
    tokens::{Kind, Model, Token, Tokens},
};
use crate::{
    Result,
    files::{AtPath, invalid, unsupported},
};

/// The vocabulary, or none if the file is absent.
pub(super) fn read(path: &Path) -> Result<Option<(Model, Tokens)>> {
    let Some(bytes) = json::read_bytes(path)? else { return Ok(None) };
    let cause = "the file is damaged, or not a SentencePiece model; download it again";
    let parsed = Parsed::from(&bytes).filter(|parsed| !parsed.tokens.is_empty());
    let Parsed { tokens, is_bpe, space_prefix } = parsed.ok_or_else(|| invalid(cause)).at(path)?;
    if !is_bpe {
        return Err(unsupported("only SentencePiece's BPE models can be converted")).at(path);
    }
    Ok(Some((Model::SentencePiece { space_prefix }, tokens)))
}

struct Parsed {
    tokens: Tokens,
    is_bpe: bool,
    space_prefix: bool,
}

impl Parsed {
    fn from(bytes: &[u8]) -> Option<Self> {
        const PIECE: u64 = 1;
        const TRAINER: u64 = 2;
        const NORMALIZER: u64 = 3;
        let mut model = Self { tokens: Tokens::new(), is_bpe: false, space_prefix: true };
        for_each_field(bytes, |number, field| match (number, field) {
            (PIECE, Field::Bytes(piece)) => {
                model.tokens.insert(model.tokens.len() as u32, token(piece)?);
                Some(())
            }
            (TRAINER | NORMALIZER, Field::Bytes(options)) => {
                for_each_field(options, |key, field| {
                    match (number, key, field) {
                        (TRAINER, 3, Field::Integer(model_type)) => model.is_bpe = model_type == 2,
                        (NORMALIZER, 3, Field::Integer(prefix)) => model.space_prefix = prefix != 0,
                        _ => {}
                    }
                    Some(())
                })
            }
            _ => Some(()),
        })?;
        Some(model)
    }
}

fn token(piece: &[u8]) -> Option<Token> {
    let mut token = Token { text: String::new(), kind: Kind::Normal, score: 0.0 };
    for_each_field(piece, |number, field| {
        match (number, field) {
            (1, Field::Bytes(text)) => token.text = str::from_utf8(text).ok()?.into(),
            (2, Field::Bytes(score)) => token.score = f32::from_le_bytes(score.try_into().ok()?),
            (3, Field::Integer(kind)) => token.kind = Kind::from_id(kind)?,
            _ => {}
        }
        Some(())
    })?;
    (!token.text.is_empty()).then_some(token)
}

enum Field<'a> {
    Integer(u64),
    Bytes(&'a [u8]),
}

/// Visits the fields of a message with their numbers. Gives none if it is malformed.
fn for_each_field(mut bytes: &[u8], mut visit: impl FnMut(u64, Field) -> Option<()>) -> Option<()> {
    while !bytes.is_empty() {
        let key = varint(&mut bytes)?;
        let field = match key & 7 {
            0 => Field::Integer(varint(&mut bytes)?),
            1 => Field::Bytes(bytes.split_off(..8)?),
            2 => {
                let len = varint(&mut bytes)?.try_into().ok()?;
                Field::Bytes(bytes.split_off(..len)?)
            }
            5 => Field::Bytes(bytes.split_off(..4)?),
            _ => return None,
        };
        visit(key >> 3, field)?;
    }
    Some(())
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..=last)?.iter().rev();
    Some(digits.fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
}
