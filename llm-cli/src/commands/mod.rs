//! The commands that read or run a model, one to a file.

pub mod template;
pub mod tokenize;
