//! GGUF, the file format that holds a model's metadata and tensors.

mod header;
mod identify;
mod reader;
mod shards;
mod source;
mod tensor_info;
mod tensor_type;
mod value;
mod writer;

pub use reader::Gguf;
pub use tensor_info::TensorInfo;
pub use tensor_type::TensorType;
pub use value::{FromValue, Value};
pub use writer::{GgufWriter, TensorWriter};

use crate::{Error, ErrorKind};

const MAGIC: &[u8; 4] = b"GGUF";
const ALIGNMENT_KEY: &str = "general.alignment";
const DEFAULT_ALIGNMENT: u64 = 32;
const MAX_RANK: usize = 4;

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidFile, message)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid(format!("the file is damaged: {cause}; download or convert it again"))
}

/// The alignment of tensor data, given the value of `general.alignment`.
fn alignment(stated: Option<&Value>) -> Result<u64, String> {
    let Some(value) = stated else { return Ok(DEFAULT_ALIGNMENT) };
    let bytes = value.get::<u32>().filter(|bytes| bytes.is_power_of_two());
    bytes.map(u64::from).ok_or_else(|| format!("{ALIGNMENT_KEY} is {value}, not a power of two"))
}
