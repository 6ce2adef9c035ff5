//! A fast tensor library for CPUs, with quantised weights and GGUF files.

pub mod cpu;
mod error;
mod gguf;

pub use error::{Error, ErrorKind, Result};
pub use gguf::*;
