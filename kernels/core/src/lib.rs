//! Weight formats, generic kernels and the portable tier.
//!
//! **Internal to Siskin:** this crate has no stable interface; use `siskin-ggml`.

#![allow(unsafe_code)]

mod features;
pub mod format;
pub mod packed;
mod quantize;
mod table;

pub use features::Features;
pub use format::Format;
pub use packed::{PANEL_ROWS, Panels};
pub use table::*;

/// The tier that runs everywhere.
pub const PORTABLE: Candidate =
    Candidate { name: "portable", needs: Features::NONE, load: || None };
