//! A list of strings that can be searched, built with a few allocations however long it is.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use siskin_ggml::Gguf;

use crate::{Error, ErrorKind, Result};

/// Strings end to end, and a hash table of their indices. Vocabularies are on the way to a model's
/// first token, so there is no time to allocate each string.
pub(super) struct StringTable {
    text: String,
    /// String `i` lies between `bounds[i]` and `bounds[i + 1]`.
    bounds: Vec<u32>,
    indices: HashTable<u32>,
    hasher: RandomState,
}

impl StringTable {
    /// The array under `key`. Of equal strings, `find` gives the first.
    pub fn from_gguf(file: &Gguf, key: &str) -> Result<Self> {
        let list: Vec<&str> = file.get(key)?;
        let text = list.concat();
        if u32::try_from(text.len().max(list.len())).is_err() {
            let message = format!("{}: {key} is larger than 4 GB", file.name());
            return Err(Error::new(ErrorKind::InvalidFile, message));
        }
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

    /// Panics if `index` is not below `len`.
    pub fn get(&self, index: u32) -> &str {
        let index = index as usize;
        &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }

    pub fn find(&self, string: &str) -> Option<u32> {
        let hash = self.hasher.hash_one(string);
        self.indices.find(hash, |&index| self.get(index) == string).copied()
    }
}
