//! A tensor as it lies in a file.

use std::{hash::Hash, ops::Range, sync::Arc};

use super::{TensorType, region::FileRegion};
use crate::memory::zeros;
use crate::{Error, ErrorKind, Result};

/// A tensor in a GGUF file: its name, shape and type, and the means to read its bytes.
///
/// It keeps the file open, so a clone outlives its [`Gguf`](super::Gguf).
#[derive(Clone, Debug)]
pub struct TensorInfo {
    name: String,
    shape: Vec<usize>,
    type_id: u32,
    value_count: u64,
    byte_len: Option<u64>,
    region: Arc<FileRegion>,
    pub(super) offset: u64,
}

/// A tensor's panels in a packed model. They are compact, if their format has that form.
pub(crate) struct StoredPanels<'a> {
    pub file: &'a FileRegion,
    pub range: Range<u64>,
}

/// The number of values in a shape. It is an overflow if the other axes overflow, even with an
/// empty one.
pub(super) fn value_count(shape: &[usize]) -> Option<u64> {
    let count =
        shape.iter().try_fold(1u64, |count, &axis| count.checked_mul(axis.max(1) as u64))?;
    Some(if shape.contains(&0) { 0 } else { count })
}

impl TensorInfo {
    pub(super) fn new(
        name: String,
        shape: Vec<usize>,
        type_id: u32,
        region: Arc<FileRegion>,
        offset: u64,
    ) -> std::result::Result<Self, String> {
        let value_count = value_count(&shape).ok_or("its shape is too large")?;
        let known = TensorType::from_id(type_id);
        let byte_len = known.map(|known| known.tensor_bytes(&shape)).transpose()?;
        Ok(Self { name, shape, type_id, value_count, byte_len, region, offset })
    }

    /// Its name, such as `blk.0.ffn_up.weight`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its axes, outermost first: the reverse of their order in the file.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The product of its axes.
    pub fn value_count(&self) -> u64 {
        self.value_count
    }

    /// Its size in the file, if its type is known.
    pub fn byte_len(&self) -> Option<u64> {
        self.byte_len
    }

    /// Its type, or an error that names a type which this version cannot read.
    pub fn tensor_type(&self) -> Result<TensorType> {
        TensorType::from_id(self.type_id).ok_or_else(|| {
            let id = self.type_id;
            let cause = match retired_name(id) {
                Some(name) => format!("type {id} ({name}) was removed from GGUF"),
                None => format!("type {id} is not one that this version of Siskin reads"),
            };
            let message = format!("{cause}; use the model in another type, such as Q4_0 or Q4_K_M");
            self.blame(Error::new(ErrorKind::Unsupported, message))
        })
    }

    /// The name of its type, whether or not that can be read.
    pub fn type_name(&self) -> String {
        let id = self.type_id;
        let name = TensorType::from_id(id).map(TensorType::name).or(retired_name(id));
        name.map_or_else(|| format!("type {id}"), String::from)
    }

    /// Fills `buffer` with the tensor's bytes from `offset` on. Many threads may read at once.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.tensor_type()?;
        let (wanted, size) = (buffer.len() as u64, self.byte_len.unwrap_or(0));
        if offset.checked_add(wanted).is_none_or(|end| end > size) {
            let message = format!("cannot read {wanted} bytes at offset {offset} of {size}");
            return Err(self.blame(Error::invalid_input(message)));
        }
        self.region.read_at(self.offset + offset, buffer).map_err(|error| self.blame(error))
    }

    /// Reads and decodes the whole tensor.
    pub fn to_f32(&self) -> Result<Vec<f32>> {
        let stored = self.tensor_type()?;
        let mut blocks = zeros(self.byte_len.unwrap_or(0)).map_err(|error| self.blame(error))?;
        self.read_at(0, &mut blocks)?;
        stored.dequantize(&blocks).map_err(|error| self.blame(error))
    }

    /// Its panels, if its file is a packed model that holds it in that form.
    pub(crate) fn panels(&self) -> Option<StoredPanels<'_>> {
        Some(StoredPanels { file: &self.region, range: self.region.packed.as_ref()?.panels(self)? })
    }

    /// Tells the system that these bytes of the tensor will soon be read.
    pub(crate) fn prefetch(&self, offset: u64, len: u64) {
        self.region.prefetch(self.offset + offset, len);
    }

    /// Differs once the tensor has moved, or its file has been changed or replaced.
    pub(crate) fn stamp(&self) -> impl Hash + use<> {
        (self.offset, self.region.stamp())
    }

    pub(crate) fn blame(&self, error: Error) -> Error {
        error.about(format_args!("{}: tensor {}", self.region.name, self.name))
    }
}

fn retired_name(id: u32) -> Option<&'static str> {
    Some(match id {
        4 => "Q4_2",
        5 => "Q4_3",
        31 => "Q4_0_4_4",
        32 => "Q4_0_4_8",
        33 => "Q4_0_8_8",
        36 => "IQ4_NL_4_4",
        37 => "IQ4_NL_4_8",
        38 => "IQ4_NL_8_8",
        _ => return None,
    })
}
