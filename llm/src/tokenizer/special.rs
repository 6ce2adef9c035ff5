//! Finds control and user-defined tokens in text, before anything is merged.

use super::vocabulary::{Kind, Vocabulary};

/// A special token, and the bytes of a text that spell it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Special {
    pub token: u32,
    pub start: usize,
    pub end: usize,
}

/// The special tokens in order of spelling, which serves as a trie that costs nothing to build.
pub(super) struct SpecialTokens {
    sorted: Vec<u32>,
    starts_one: [bool; 256],
}

impl SpecialTokens {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let mut sorted: Vec<u32> = (0..vocabulary.len() as u32)
            .filter(|&id| vocabulary.kind(id).is_some_and(Kind::is_special))
            // One that is not UTF-8 could match a part of a character.
            .filter(|&id| str::from_utf8(vocabulary.spelling(id)).is_ok_and(|it| !it.is_empty()))
            .collect();
        sorted.sort_by_key(|&id| vocabulary.spelling(id));
        let mut starts_one = [false; 256];
        for &id in &sorted {
            starts_one[usize::from(vocabulary.spelling(id)[0])] = true;
        }
        Self { sorted, starts_one }
    }

    /// The longest token that is spelled at byte `start` of `text` and that `is_wanted`.
    pub fn longest_at(
        &self,
        vocabulary: &Vocabulary,
        text: &str,
        start: usize,
        is_wanted: impl Fn(u32) -> bool,
    ) -> Option<Special> {
        let bytes = &text.as_bytes()[start..];
        if !self.starts_one[usize::from(*bytes.first()?)] {
            return None;
        }
        let (mut candidates, mut longest) = (&self.sorted[..], None);
        for (depth, byte) in bytes.iter().enumerate() {
            let byte_of = |&id: &u32| vocabulary.spelling(id).get(depth);
            candidates = &candidates[candidates.partition_point(|id| byte_of(id) < Some(byte))..];
            candidates = &candidates[..candidates.partition_point(|id| byte_of(id) == Some(byte))];
            let Some(&token) = candidates.first() else { break };
            if vocabulary.spelling(token).len() == depth + 1 && is_wanted(token) {
                longest = Some(Special { token, start, end: start + depth + 1 });
            }
        }
        longest
    }
}
