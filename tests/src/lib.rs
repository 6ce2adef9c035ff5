//! Tiny models with random weights, written from a seed, so that no test needs a download.
//!
//! Each has a vocabulary in which a byte of text is one token, and a ChatML template. Its likeliest
//! tokens are lower-case letters, so a greedy answer is a run of letters that never ends by itself.
//!
//! ```
//! use siskin_tests::TinyModel;
//!
//! let file = TinyModel::new("llama", 1).set("llama.context_length", 64u32).save();
//! assert!(file.path().exists());
//! ```

pub mod answers;
mod builder;
pub mod device;
mod random;
mod recipes;
mod reciting;
pub mod rows;
mod tiny;
pub mod transformers;
mod vocabulary;

pub use random::noise;
pub use recipes::recipes;
pub use reciting::reciting;
pub use tiny::{SavedModel, TinyModel};
pub use vocabulary::{
    BOS, CHAT_TEMPLATE, EOS, TOOLS_TEMPLATE, VOCABULARY_SIZE, byte_token, byte_tokens,
    describe_vocabulary,
};

/// The code in the documentation must compile.
#[cfg(doctest)]
#[doc = include_str!("../../docs/embeddings.md")]
#[doc = include_str!("../../docs/pictures.md")]
#[doc = include_str!("../../docs/rust.md")]
#[doc = include_str!("../../ggml/README.md")]
#[doc = include_str!("../../llm/README.md")]
struct Manuals;
