//! From tokens back to text.

use super::Tokenizer;
use super::scheme::{Family, SPACE};
use super::vocabulary::{Kind, check_ids};
use crate::Result;

impl Tokenizer {
    /// The text of `tokens`, without control tokens or the space that encoding puts before a text.
    /// Bytes that make no whole character become U+FFFD.
    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        check_ids(tokens, self.vocabulary_size())?;
        let (mut bytes, mut starts_text) = (Vec::new(), true);
        for &token in tokens {
            let start = bytes.len();
            self.append_bytes(token, &mut bytes);
            let is_special = self.vocabulary().kind(token).is_some_and(Kind::is_special);
            if self.adds_space && starts_text && !is_special && bytes.get(start) == Some(&b' ') {
                bytes.remove(start);
            }
            starts_text = is_special;
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The bytes that `token` adds to a text, which may be part of a character. There are none for
    /// a control token, or for an id outside the vocabulary.
    pub fn token_bytes(&self, token: u32) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_bytes(token, &mut bytes);
        bytes
    }

    fn append_bytes(&self, token: u32, bytes: &mut Vec<u8>) {
        let Some(kind) = self.vocabulary().kind(token) else { return };
        let spelling = self.vocabulary().spelling(token);
        match kind {
            Kind::Normal => {
                for chunk in spelling.utf8_chunks() {
                    for c in chunk.valid().chars() {
                        match self.byte_spelled_by(c) {
                            Some(byte) => bytes.push(byte),
                            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                        }
                    }
                    bytes.extend(chunk.invalid());
                }
            }
            Kind::Separator | Kind::UserDefined => bytes.extend(spelling),
            Kind::Byte => {
                let hex = spelling.get(3..5).and_then(|hex| str::from_utf8(hex).ok());
                bytes.extend(hex.and_then(|hex| u8::from_str_radix(hex, 16).ok()));
            }
            Kind::Control | Kind::Unused => {}
        }
    }

    /// `None` for a character that stands for itself.
    fn byte_spelled_by(&self, c: char) -> Option<u8> {
        match self.scheme().family {
            Family::ByteLevel => super::bytes::read(c),
            Family::Characters => None,
            _ => (c == SPACE).then_some(b' '),
        }
    }
}

/// Decodes tokens as they come, holding back the bytes of a character until it is whole.
/// `encoding_rs` could, but would bring the tables of every other encoding into each app.
pub(crate) struct Decoder(Vec<u8>);

impl Decoder {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn push(&mut self, tokenizer: &Tokenizer, token: u32, text: &mut String) {
        self.0.extend_from_slice(&tokenizer.token_bytes(token));
        let tail = self.0.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        self.decode(self.0.len() - if is_unfinished { tail.len() } else { 0 }, text);
    }

    /// Ends the text, with U+FFFD if a character is unfinished, and starts afresh.
    pub fn finish(&mut self, text: &mut String) {
        self.decode(self.0.len(), text);
    }

    fn decode(&mut self, len: usize, text: &mut String) {
        text.push_str(&String::from_utf8_lossy(self.0.drain(..len).as_slice()));
    }
}
