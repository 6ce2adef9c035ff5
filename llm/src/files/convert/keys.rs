//! Writing GGUF's keys, and refusing the settings that have none.

use siskin_ggml::{GgufWriter, Value};

use super::{family::Family, json::Json};
use crate::{Error, Result, files::unsupported};

/// Sets keys under a family's name.
pub(super) struct Keys<'a>(pub Family, pub &'a mut GgufWriter);

impl Keys<'_> {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.1.set(&format!("{}.{key}", self.0.name()), value);
        self
    }
}

pub(super) fn inexpressible(config: &Json, what: impl std::fmt::Display) -> Error {
    config.blame(unsupported(format!("{what} cannot be converted to GGUF")))
}

/// Refuses a setting that is present and none of `usual`.
pub(super) fn expect<'a, T>(config: &'a Json, key: &str, usual: &[T]) -> Result<()>
where
    T: serde::Deserialize<'a> + PartialEq + std::fmt::Debug,
{
    match config.get::<T>(key)? {
        Some(value) if !usual.contains(&value) => {
            Err(inexpressible(config, format_args!("{key} = {value:?}")))
        }
        _ => Ok(()),
    }
}
