//! The rules that reading and writing share, and the errors for a file that breaks them.

use super::Value;
use crate::{Error, ErrorKind};

pub(super) const MAGIC: &[u8; 4] = b"GGUF";
pub(super) const ALIGNMENT_KEY: &str = "general.alignment";
pub(super) const DEFAULT_ALIGNMENT: u64 = 32;
pub(super) const MAX_NAME_BYTES: u64 = 1 << 10;
pub(super) const MAX_RANK: usize = 4;

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidFile, message)
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid(format!("the file is damaged: {cause}; download or convert it again"))
}

/// The alignment of tensor data, given the value of `general.alignment`.
pub(super) fn alignment(stated: Option<&Value>) -> Result<u64, String> {
    let Some(value) = stated else { return Ok(DEFAULT_ALIGNMENT) };
    let bytes = value.get::<u32>().filter(|bytes| bytes.is_power_of_two());
    bytes.map(u64::from).ok_or_else(|| format!("{ALIGNMENT_KEY} is {value}, not a power of two"))
}
