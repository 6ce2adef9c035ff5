//! The tokens of a vocabulary, as each format of tokenizer file is read into them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::pipeline::Pipeline;

pub(super) enum Model {
    ByteLevel {
        pattern: &'static str,
        merges: Vec<String>,
        composes: bool,
    },
    SentencePiece {
        space_prefix: bool,
    },
    /// SentencePiece's spellings, merged by rank.
    Gemma4 {
        merges: Vec<String>,
    },
    Pipeline(Pipeline),
}

/// A token's type. SentencePiece and GGUF use the same numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Normal = 1,
    Unknown = 2,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    Byte = 6,
}

impl Kind {
    pub fn from_id(id: u64) -> Option<Self> {
        use Kind::*;
        [Normal, Unknown, Control, UserDefined, Unused, Byte]
            .into_iter()
            .find(|&kind| kind as u64 == id)
    }
}

pub(super) struct Token {
    pub text: String,
    pub kind: Kind,
    pub score: f32,
}

/// By id, which may have gaps.
pub(super) type Tokens = BTreeMap<u32, Token>;

#[derive(Deserialize)]
pub(super) struct AddedToken {
    #[serde(default)]
    pub id: u32,
    pub content: String,
    #[serde(default)]
    pub special: bool,
}
