//! Weight formats, generic kernels and the portable tier.
//!
//! **Internal to Siskin:** this crate has no stable interface; use `siskin-ggml`.

#![allow(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("Siskin reads GGUF's little-endian words as they are");

mod features;
pub mod format;
pub mod generic;
pub mod os;
pub mod packed;
mod portable;
mod quantize;
pub mod simd;
mod table;

pub use features::Features;
pub use format::Format;
pub use packed::{Compact, PANEL_ROWS, Panels};
pub use portable::{PORTABLE, PORTABLE_EXPANSION};
pub use table::*;
