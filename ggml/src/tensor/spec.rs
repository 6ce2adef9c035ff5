//! A tensor that is yet to be made, and where its values come from.

use std::ops::Range;

use siskin_kernels::Format;

use crate::memory::product;
use crate::{Error, Result, TensorInfo, TensorType};

/// A tensor to be made.
#[derive(Clone, Copy)]
pub(crate) struct TensorSpec<'a> {
    pub shape: &'a [usize],
    pub tensor_type: TensorType,
    pub data: TensorData<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum TensorData<'a> {
    File(&'a TensorInfo),
    Bytes(&'a [u8]),
    /// Values that are yet to be quantised.
    Floats(&'a [f32]),
}

impl TensorSpec<'_> {
    pub fn format(&self) -> Format {
        self.tensor_type.format()
    }

    pub fn file_bytes(&self) -> Result<usize> {
        let (format, row) = (self.format(), self.shape.last().copied().unwrap_or(1));
        let block = format.block_len();
        if !row.is_multiple_of(block) {
            let name = format.name();
            return Err(Error::invalid_input(format!(
                "a row of {name} is a multiple of {block} values, not {row}"
            )));
        }
        product([product(self.shape.iter().copied())? / block, format.block_bytes()])
    }

    /// Some blocks in the file's format. They are read into `buffer`, unless they are in memory
    /// already.
    pub fn read<'b>(&'b self, blocks: Range<usize>, buffer: &'b mut [f32]) -> Result<&'b [u8]> {
        let (len, size) = (self.format().block_len(), self.format().block_bytes());
        let buffer = &mut bytemuck::cast_slice_mut(buffer)[..blocks.len() * size];
        match self.data {
            TensorData::Bytes(bytes) => return Ok(&bytes[blocks.start * size..blocks.end * size]),
            TensorData::File(info) => info.read_at(blocks.start as u64 * size as u64, buffer)?,
            TensorData::Floats(values) => {
                let values = &values[blocks.start * len..blocks.end * len];
                buffer.copy_from_slice(&self.tensor_type.quantize(values)?);
            }
        }
        Ok(buffer)
    }
}
