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
    /// A hash of each adapter's bytes.
    adapters: Vec<u64>,
    vocabulary: OnceLock<u64>,
    weights: OnceLock<u64>,
}

impl Identity {
    pub fn new(file: &Gguf, adapters: &[Gguf], has_long_context: bool) -> Result<Self> {
        let adapters = adapters
            .iter()
            .map(|it| FileContents::of(it).hash())
            .collect::<siskin_ggml::Result<_>>()?;
        let (contents, (vocabulary, weights)) = (FileContents::of(file), Default::default());
        Ok(Self { contents, has_long_context, adapters, vocabulary, weights })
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
        let found = self.contents.hash()?;
        Ok(*self.weights.get_or_init(|| found))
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
        self.adapters.iter().for_each(|adapter| adapter.hash(&mut hasher));
        hasher.finish()
    }
}
