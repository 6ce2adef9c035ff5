//! The commands, each with its flags.

pub mod bench;
pub mod chat;
pub mod completions;
pub mod doctor;
pub mod embed;
pub mod files;
pub mod imatrix;
pub mod inspect;
pub mod logits;
pub mod perplexity;
pub mod rerank;
pub mod run;
pub mod serve;
pub mod template;
pub mod tokenize;
