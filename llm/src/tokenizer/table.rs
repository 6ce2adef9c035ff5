//! A list of strings that can be searched, built with a few allocations however long it is.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use siskin_ggml::{Gguf, Value};

use crate::{Error, ErrorKind, Result, resources};

/// Published tokens reach about 1 KiB. Longer ones would slow every search of a text for them.
const LONGEST: usize = 16 << 10;

/// What a usual entry takes while the table is built.
const BYTES_PER_STRING: usize = 64;

/// Strings end to end, and a hash table of their indices. Vocabularies are on the way to a model's
/// first token, so there is no time to allocate each string. They need not be UTF-8.
pub(super) struct StringTable {
    text: Vec<u8>,
    /// String `i` lies between `bounds[i]` and `bounds[i + 1]`.
    bounds: Vec<u32>,
    indices: HashTable<u32>,
    hasher: RandomState,
}

impl StringTable {
    /// The array under `key`. Of equal strings, `find` gives the first.
    pub fn from_gguf(file: &Gguf, key: &str) -> Result<Self> {
        let count = file.get::<&Value>(key)?.array_len().unwrap_or(0);
        resources::expect_room(count.saturating_mul(BYTES_PER_STRING), "for the vocabulary")?;
        let list: Vec<&[u8]> = file.get(key)?;
        if list.iter().any(|string| string.len() > LONGEST) {
            let message = format!("{key} has an entry of more than {} KiB", LONGEST >> 10);
            return Err(Error::new(ErrorKind::InvalidFile, message).about(file.name()));
        }
        // A file's metadata is far smaller than the 4 GB that the bounds can count.
        let text = list.concat();
        let mut bounds = vec![0; list.len() + 1];
        for (index, string) in list.iter().enumerate() {
            bounds[index + 1] = bounds[index] + string.len() as u32;
        }

        // With the hashes at hand, the cache misses of one insertion overlap the next one's.
        let hasher = RandomState::default();
        let hashes: Vec<u64> = list.iter().map(|string| hasher.hash_one(string)).collect();
        let hash_of = |&index: &u32| hashes[index as usize];
        let mut indices = HashTable::with_capacity(list.len());
        for (index, &hash) in (0..).zip(&hashes) {
            let is_same = |other: &u32| {
                hash_of(other) == hash && list[*other as usize] == list[index as usize]
            };
            indices.entry(hash, is_same, hash_of).or_insert(index);
        }
        Ok(Self { text, bounds, indices, hasher })
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The length of the longest string.
    pub fn longest(&self) -> usize {
        self.bounds.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0) as usize
    }

    /// Panics if `index` is not below `len`.
    pub fn get(&self, index: u32) -> &[u8] {
        let index = index as usize;
        &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }

    pub fn find(&self, string: &str) -> Option<u32> {
        let string = string.as_bytes();
        let hash = self.hasher.hash_one(string);
        self.indices.find(hash, |&index| self.get(index) == string).copied()
    }
}
