//! A list of strings that can be searched, built with three allocations however long it is.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use siskin_ggml::Gguf;

use crate::{Error, ErrorKind, Result};

/// Strings end to end, and a hash table of their indices. A map that owns each string takes
/// several times as long to fill, and vocabularies are on the way to a model's first token.
pub(super) struct StringTable {
    strings: Strings,
    indices: HashTable<u32>,
    hasher: RandomState,
}

struct Strings {
    text: String,
    /// String `i` lies between `bounds[i]` and `bounds[i + 1]`.
    bounds: Vec<u32>,
}

impl Strings {
    fn get(&self, index: u32) -> &str {
        let index = index as usize;
        &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }
}

impl StringTable {
    /// The array under `key`. Of equal strings, `find` gives the first.
    pub fn from_gguf(file: &Gguf, key: &str) -> Result<Self> {
        let list: Vec<&str> = file.get(key)?;
        let bytes: usize = list.iter().map(|string| string.len()).sum();
        if u32::try_from(bytes.max(list.len())).is_err() {
            let message = format!("{}: {key} is larger than 4 GB", file.name());
            return Err(Error::new(ErrorKind::InvalidFile, message));
        }
        let mut strings = Strings {
            text: String::with_capacity(bytes),
            bounds: Vec::with_capacity(list.len() + 1),
        };
        strings.bounds.push(0);
        let hasher = RandomState::default();
        let mut indices = HashTable::with_capacity(list.len());
        for (index, string) in (0..).zip(list) {
            strings.text.push_str(string);
            strings.bounds.push(strings.text.len() as u32);
            let is_same = |&other: &u32| strings.get(other) == string;
            let rehash = |&other: &u32| hasher.hash_one(strings.get(other));
            if let Entry::Vacant(place) = indices.entry(hasher.hash_one(string), is_same, rehash) {
                place.insert(index);
            }
        }
        Ok(Self { strings, indices, hasher })
    }

    pub fn len(&self) -> usize {
        self.strings.bounds.len() - 1
    }

    /// Panics if `index` is not below `len`.
    pub fn get(&self, index: u32) -> &str {
        self.strings.get(index)
    }

    pub fn find(&self, string: &str) -> Option<u32> {
        let hash = self.hasher.hash_one(string);
        self.indices.find(hash, |&index| self.get(index) == string).copied()
    }
}
