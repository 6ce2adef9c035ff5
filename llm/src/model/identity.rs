//! What a saved session must have in common with a model.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use siskin_ggml::{FileContents, Gguf, StatePool};
use xxhash_rust::xxh3::Xxh3Default;

use super::Model;
use crate::{Result, Tokenizer};

/// Raise it when a change alters what a pass writes to a page, or where.
const STATE_REVISION: u32 = 1;

/// The hashes are made on first use, since that of the weights reads the whole file.
pub(crate) struct Identity {
    contents: FileContents,
    /// Some families rotate keys differently in a context longer than their original one.
    has_long_context: bool,
    vocabulary: OnceLock<u64>,
    weights: OnceLock<u64>,
}

impl Identity {
    pub fn new(file: &Gguf, has_long_context: bool) -> Self {
        let (vocabulary, weights) = Default::default();
        Self { contents: FileContents::of(file), has_long_context, vocabulary, weights }
    }

    /// Equal only where each token means the same. It is part of the file format.
    pub fn vocabulary(&self, tokenizer: &Tokenizer) -> u64 {
        *self.vocabulary.get_or_init(|| {
            let mut hasher = Xxh3Default::new();
            for spelling in (0..).map_while(|token| tokenizer.spelling(token)) {
                hasher.update(spelling.as_bytes());
                hasher.update(&[0xff]);
            }
            hasher.digest()
        })
    }

    /// Equal only for the very same file, unchanged.
    pub fn stamp(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        self.contents.hash_stamp(&mut hasher);
        hasher.finish()
    }

    /// Equal only for files with the same bytes.
    pub fn weights(&self) -> Result<u64> {
        if let Some(&known) = self.weights.get() {
            return Ok(known);
        }
        let mut hasher = Xxh3Default::new();
        self.contents.hash_bytes(&mut hasher)?;
        Ok(*self.weights.get_or_init(|| hasher.finish()))
    }

    /// Whether a file with this stamp and these weights is the model's.
    pub fn has_weights(&self, stamp: u64, weights: u64) -> Result<bool> {
        if stamp == self.stamp() {
            self.weights.get_or_init(|| weights);
        }
        Ok(self.weights()? == weights)
    }

    /// Equal only where the same weights and tokens give pages that mean the same.
    pub fn layout(&self, model: &Model, pool: &StatePool) -> u64 {
        let mut hasher = Xxh3Default::new();
        (env!("CARGO_PKG_VERSION"), STATE_REVISION, std::env::consts::ARCH).hash(&mut hasher);
        (model.kernels(), model.gpu().map(|gpu| gpu.name()), model.gpu_layers()).hash(&mut hasher);
        (self.has_long_context, pool.layout_key()).hash(&mut hasher);
        hasher.finish()
    }
}
