//! Byte-pair encoding (BPE): turns a word into tokens, by joining its best pair of neighbours until
//! no pair joins.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use siskin_ggml::Gguf;

use super::scheme::{Family, Scheme};
use super::table::StringTable;
use super::vocabulary::{Vocabulary, one_per_token};
use crate::{Result, resources};

/// Only a scheme that does not split its text gives a word this long.
const LONG_WORD: usize = 16 << 10;

/// The most that merging takes for each byte of a word: its links, and its share of the pairs.
const BYTES_PER_BYTE: usize = 80;

pub(super) struct Merger {
    pub vocabulary: Vocabulary,
    pub scheme: Scheme,
    order: MergeOrder,
}

/// Which pair joins first.
enum MergeOrder {
    /// The one that makes the token with the highest score.
    Scores(Vec<f32>),
    /// The earliest in a list of `left right` entries.
    Ranks(StringTable),
}

/// Two neighbours that may join: they span `start..end` of the word. The least is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pair {
    rank: u32,
    start: u32,
    end: u32,
}

/// The neighbours of the symbol that starts at some byte of a word, as byte offsets.
#[derive(Clone, Copy)]
struct Links {
    previous: Option<u32>,
    next: u32,
}

impl Merger {
    pub fn from_gguf(file: &Gguf, scheme: Scheme, vocabulary: Vocabulary) -> Result<Self> {
        let order = if scheme.family == Family::SentencePiece {
            MergeOrder::Scores(one_per_token(file, "tokenizer.ggml.scores", vocabulary.len(), 0.0)?)
        } else {
            MergeOrder::Ranks(StringTable::from_gguf(file, "tokenizer.ggml.merges")?)
        };
        Ok(Self { vocabulary, scheme, order })
    }

    /// Appends the tokens of a word, which is shorter than 4 GB.
    pub fn tokenize(&self, word: &str, tokens: &mut Vec<u32>) -> Result<()> {
        // Gemma 4 has tokens for runs of newlines that its merges do not reach.
        let is_newlines = self.scheme.family == Family::Gemma4 && word.starts_with('\n');
        if (self.scheme.whole_words || is_newlines)
            && let Some(id) = self.vocabulary.find_ordinary(word)
        {
            tokens.push(id);
            return Ok(());
        }
        if word.len() > LONG_WORD {
            resources::expect_room(
                word.len().saturating_mul(BYTES_PER_BYTE),
                "to tokenise the text",
            )?;
        }
        let (links, mut start) = (self.merge(word), 0);
        while let Some(Links { next, .. }) = links[start] {
            let symbol = &word[start..next as usize];
            match self.vocabulary.find_ordinary(symbol) {
                Some(id) => tokens.push(id),
                None => tokens.extend(self.fall_back(symbol)),
            }
            start = next as usize;
        }
        Ok(())
    }

    /// The rank of joining the two parts of `joined`, if they may join.
    fn rank(&self, joined: &str, middle: usize, entry: &mut String) -> Option<u32> {
        let token = self.vocabulary.find_ordinary(joined)?;
        match &self.order {
            MergeOrder::Scores(scores) => Some(rank_of_score(scores[token as usize])),
            MergeOrder::Ranks(merges) => {
                entry.clear();
                entry.extend([&joined[..middle], " ", &joined[middle..]]);
                merges.find(entry)
            }
        }
    }

    /// Joins all that can be joined. The symbol at byte `i` then ends at `links[i].next`.
    fn merge(&self, word: &str) -> Vec<Option<Links>> {
        let (mut pairs, mut entry) = (BinaryHeap::new(), String::new());
        let mut pair = |start: u32, middle: u32, end: u32| {
            let joined = &word[start as usize..end as usize];
            let rank = self.rank(joined, (middle - start) as usize, &mut entry)?;
            Some(Reverse(Pair { rank, start, end }))
        };

        let mut links = vec![None; word.len() + 1];
        let mut previous = None;
        for (start, c) in word.char_indices() {
            let (start, next) = (start as u32, (start + c.len_utf8()) as u32);
            links[start as usize] = Some(Links { previous, next });
            pairs.extend(previous.and_then(|previous| pair(previous, start, next)));
            previous = Some(start);
        }

        while let Some(Reverse(Pair { start, end, .. })) = pairs.pop() {
            // A pair is stale once either side has joined something else.
            let Some(left) = links[start as usize] else { continue };
            if links[left.next as usize].is_none_or(|right| right.next != end) {
                continue;
            }
            links[left.next as usize] = None;
            links[start as usize] = Some(Links { next: end, ..left });
            pairs.extend(left.previous.and_then(|previous| pair(previous, start, end)));
            if let Some(after) = &mut links[end as usize] {
                after.previous = Some(start);
                pairs.extend(pair(start, end, after.next));
            }
        }
        links
    }

    /// Tokens for a character that has none of its own.
    fn fall_back(&self, character: &str) -> Vec<u32> {
        let byte_token = |byte: u8| self.vocabulary.find(&format!("<0x{byte:02X}>"));
        let bytes: Option<Vec<u32>> = character.bytes().map(byte_token).collect();
        match self.scheme.family {
            // A few vocabularies lack some control bytes, and their own tokenizers drop them.
            Family::ByteLevel => Vec::new(),
            _ => bytes.unwrap_or_else(|| Vec::from_iter(self.vocabulary.roles.unknown)),
        }
    }
}

/// Maps scores to integers so that the highest score has the lowest rank.
fn rank_of_score(score: f32) -> u32 {
    let bits = (score + 0.0).to_bits(); // Adding zero makes -0 and 0 alike.
    if bits >> 31 == 1 { bits } else { !bits & (u32::MAX >> 1) }
}
