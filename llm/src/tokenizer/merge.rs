//! Turns a word into tokens, by joining its best pair of neighbours until no pair joins.
//!
//! The `tokenizers` crate's own BPE wants a list of merges, which SentencePiece files lack, and
//! owns every string in it twice. This model reads the file's own tables.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::path::{Path, PathBuf};

use siskin_ggml::Gguf;
use tokenizers::Token;
use tokenizers::models::bpe::BpeTrainer;

use super::scheme::{Family, Scheme};
use super::table::StringTable;
use super::vocabulary::{Vocabulary, one_per_token};
use crate::Result;

pub(super) struct Merger {
    pub vocabulary: Vocabulary,
    pub scheme: Scheme,
    order: Order,
}

/// Which pair joins first.
enum Order {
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
            Order::Scores(one_per_token(file, "tokenizer.ggml.scores", vocabulary.len(), 0.0)?)
        } else {
            Order::Ranks(StringTable::from_gguf(file, "tokenizer.ggml.merges")?)
        };
        Ok(Self { vocabulary, scheme, order })
    }

    /// The rank of joining the two parts of `joined`, if they may join.
    fn rank(&self, joined: &str, middle: usize, entry: &mut String) -> Option<u32> {
        let token = self.vocabulary.find_ordinary(joined)?;
        match &self.order {
            Order::Scores(scores) => Some(rank_of_score(scores[token as usize])),
            Order::Ranks(merges) => {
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

impl tokenizers::Model for Merger {
    type Trainer = BpeTrainer;

    fn tokenize(&self, word: &str) -> tokenizers::Result<Vec<Token>> {
        u32::try_from(word.len()).map_err(|_| "the text has a word of more than 4 GB")?;
        let token = |id, start, end| Token::new(id, String::new(), (start, end));

        // Gemma 4 has tokens for runs of newlines that its merges do not reach.
        let is_newlines = self.scheme.family == Family::Gemma4 && word.starts_with('\n');
        if (self.scheme.whole_words || is_newlines)
            && let Some(id) = self.vocabulary.find_ordinary(word)
        {
            return Ok(vec![token(id, 0, word.len())]);
        }

        let links = self.merge(word);
        let (mut tokens, mut start) = (Vec::new(), 0);
        while let Some(Links { next, .. }) = links[start] {
            let (end, symbol) = (next as usize, &word[start..next as usize]);
            match self.vocabulary.find_ordinary(symbol) {
                Some(id) => tokens.push(token(id, start, end)),
                None => {
                    tokens.extend(self.fall_back(symbol).iter().map(|&id| token(id, start, end)))
                }
            }
            start = end;
        }
        Ok(tokens)
    }

    fn token_to_id(&self, token: &str) -> Option<u32> {
        self.vocabulary.find(token)
    }

    fn id_to_token(&self, id: u32) -> Option<String> {
        self.vocabulary.kind(id).map(|_| self.vocabulary.spelling(id).to_owned())
    }

    fn get_vocab(&self) -> HashMap<String, u32> {
        (0..).map_while(|id| Some((self.id_to_token(id)?, id))).collect()
    }

    fn get_vocab_size(&self) -> usize {
        self.vocabulary.len()
    }

    fn save(&self, _: &Path, _: Option<&str>) -> tokenizers::Result<Vec<PathBuf>> {
        Err("a GGUF vocabulary is kept only in its file".into())
    }

    fn get_trainer(&self) -> BpeTrainer {
        BpeTrainer::default()
    }
}
