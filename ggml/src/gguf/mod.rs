//! GGUF, the file format that holds a model's metadata and tensors.

mod contents;
mod format;
mod header;
mod identify;
mod packed;
mod reader;
mod region;
mod shards;
mod tensor_info;
mod tensor_type;
mod value;
mod writer;

pub use contents::FileContents;
pub use reader::Gguf;
pub(crate) use tensor_info::StoredPanels;
pub use tensor_info::TensorInfo;
pub use tensor_type::TensorType;
pub use value::{FromValue, Value};
pub use writer::{GgufWriter, TensorWriter};
