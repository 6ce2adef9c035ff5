//! What stands in for `pipeline.rs` without the feature `tokenizers`.

use siskin_ggml::Gguf;

use super::scheme::Family;
use super::vocabulary::Vocabulary;
use crate::{Error, ErrorKind, Result};

pub(super) enum Pipeline {}

impl Pipeline {
    pub fn from_gguf(file: &Gguf, _: Family, _: &Vocabulary) -> Result<Self> {
        let message = "this build has no `tokenizers` feature, which this model's tokenizer needs";
        Err(Error::new(ErrorKind::Unsupported, message).about(file.name()))
    }

    pub fn encode(&self, _: &str, _: bool, _: &Vocabulary, _: &mut Vec<u32>) -> Result<()> {
        match *self {}
    }
}
