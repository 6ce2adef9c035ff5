//! A tensor that is yet to be made, and where its values come from.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::{Format, PANEL_ROWS};

use super::Packed;
use crate::memory::{Memory, fits, product};
use crate::threads::{Grain, Team};
use crate::{Error, Result, TensorInfo, TensorType};

/// How much a thread reads at once: it should still be in cache when it is packed.
pub(super) const PIECE_BYTES: usize = 128 << 10;

/// A tensor to be made.
pub(super) struct Order<'a> {
    pub shape: &'a [usize],
    pub tensor_type: TensorType,
    pub source: Source<'a>,
}

pub(super) enum Source<'a> {
    File(&'a TensorInfo),
    Bytes(&'a [u8]),
    /// Values that are yet to be quantised.
    Floats(&'a [f32]),
}

impl Order<'_> {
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

    pub fn wants_packing(&self) -> bool {
        let is_tall = matches!(*self.shape, [.., rows, _] if rows >= PANEL_ROWS);
        !self.shape.contains(&0) && (is_tall || !self.format().is_float())
    }

    /// A place at the start of `memory`, which need not exist yet.
    pub fn arrange(&self, memory: &Arc<Memory>) -> Result<Packed> {
        let format = self.format();
        let (matrices, rows, columns) = match *self.shape {
            [ref stack @ .., rows, columns] => (product(stack.iter().copied())?, rows, columns),
            // As one row, a vector would be padded to sixteen times its size.
            [len] => (1, len / format.block_len(), format.block_len()),
            [] => (1, 1, 1),
        };
        let panel_bytes = fits(format.panel_bytes(columns))?;
        product([matrices, rows.div_ceil(PANEL_ROWS), panel_bytes])?;
        let memory = Arc::clone(memory);
        Ok(Packed { format, matrices, rows, columns, panel_bytes, memory, offset: 0 })
    }

    /// Some blocks in the file's form, by way of `buffer` if they are not at hand.
    pub fn read<'b>(&'b self, blocks: Range<usize>, buffer: &'b mut [f32]) -> Result<&'b [u8]> {
        let (len, size) = (self.format().block_len(), self.format().block_bytes());
        let buffer = &mut bytemuck::cast_slice_mut(buffer)[..blocks.len() * size];
        match self.source {
            Source::Bytes(bytes) => return Ok(&bytes[blocks.start * size..blocks.end * size]),
            Source::File(info) => info.read_at(blocks.start as u64 * size as u64, buffer)?,
            Source::Floats(values) => {
                let values = &values[blocks.start * len..blocks.end * len];
                buffer.copy_from_slice(&self.tensor_type.quantize(values)?);
            }
        }
        Ok(buffer)
    }

    /// Decodes a tensor that is of floats, or empty.
    pub fn decode(&self, team: &mut Team) -> Result<Memory> {
        const PIECE: usize = PIECE_BYTES / 4;
        let mut memory = Memory::new(product(self.shape.iter().copied().chain([4]))?)?;
        let values: &mut [f32] = bytemuck::cast_slice_mut(memory.bytes_mut());
        let pieces = values.chunks_mut(PIECE).enumerate().collect();
        team.try_each(pieces, Grain::at_least(1), PIECE, |(index, values), buffer| {
            let first = *index * PIECE;
            self.format().dequantize(self.read(first..first + values.len(), buffer)?, values);
            Ok(())
        })?;
        Ok(memory)
    }
}
