//! The C interface to Siskin. `include/siskin.h` is made from this crate, comments and all, and
//! `include/siskin_tensor.h` from its module `tensor`.
//!
//! A handle crosses as a reference or a `Box`, in an `Option` since C may pass NULL. So only text
//! and arrays need `unsafe`, and the header's rules are the conditions for its safety.

#![allow(unsafe_code, non_camel_case_types)]

mod arguments;
mod cache;
mod cancel;
mod chat;
mod draft;
mod embedder;
mod error;
mod generate_options;
mod gpus;
mod grammar;
mod logging;
mod logprob;
mod model;
mod model_options;
mod packing;
mod picture;
mod piece;
mod prompt;
mod reranker;
mod results;
mod sampling;
mod saved_session;
mod schema;
mod session;
/// cbindgen:ignore
mod tensor;
mod tokenizer;
mod tools;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn siskin_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
