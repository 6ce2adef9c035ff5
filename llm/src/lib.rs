//! Runs quantised GGUF language models on the CPU.

#![forbid(unsafe_code)]

mod chat;
mod error;
pub mod files;
#[cfg(feature = "hub")]
pub mod hub;
mod sampling;
mod tokenizer;

pub use chat::*;
pub use error::{Error, ErrorKind, Result};
pub use sampling::*;
pub use tokenizer::*;
