//! The commands that read or run a model, one to a file.

pub mod bench;
pub mod chat;
pub mod completions;
pub mod inspect;
pub mod logits;
pub mod perplexity;
pub mod run;
pub mod template;
pub mod tokenize;
