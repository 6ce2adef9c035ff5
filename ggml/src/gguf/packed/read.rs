//! Reads a packed model as the GGUF file that it was made from, trusting none of it.

use super::{Head, MAGIC, PackedIndex, Span, Stack, TableRow, VERSION};
use crate::gguf::format::invalid;
use crate::gguf::header::MAX_TENSORS;
use crate::gguf::region::FileRegion;
use crate::memory::zeros;
use crate::{Error, ErrorKind, Result};

impl PackedIndex {
    /// The index of a file of `len` bytes, if that is a packed model.
    pub fn read(file: &FileRegion, len: u64) -> Result<Option<Self>> {
        let mut head = Head::default();
        let start = len.min(size_of::<Head>() as u64) as usize;
        file.read_stored(0, &mut bytemuck::bytes_of_mut(&mut head)[..start])?;
        let [MAGIC, version, gguf_len, count] = head else { return Ok(None) };

        let damaged = |cause: &str| invalid(format!("the packed model is {cause}; pack it again"));
        if version > VERSION {
            let message = format!("this packed model has version {version}; update Siskin");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if count > MAX_TENSORS
            || size_of::<Head>() as u64 + count * size_of::<TableRow>() as u64 > len
        {
            return Err(damaged("incomplete or damaged"));
        }
        let mut table: Vec<TableRow> = zeros(count)?;
        file.read_stored(size_of::<Head>() as u64, bytemuck::cast_slice_mut(&mut table))?;
        let stacks: Option<Vec<_>> = table.into_iter().map(Stack::from_table).collect();
        let index = stacks.filter(|_| version == VERSION).and_then(|it| Self::new(&it, gguf_len));
        let index = index.ok_or_else(|| damaged("damaged"))?;
        match index.tail.saturating_add(size_of::<u64>() as u64) {
            wanted if wanted == len => Ok(Some(index)),
            wanted => {
                Err(damaged(&format!("incomplete or damaged: it has {len} bytes, not {wanted}")))
            }
        }
    }

    /// What the GGUF file's bytes hashed to.
    pub fn stated_hash(&self, file: &FileRegion) -> Result<u64> {
        let mut tail = [0; size_of::<u64>()];
        file.read_stored(self.tail, &mut tail)?;
        Ok(u64::from_le_bytes(tail))
    }

    /// Fills `buffer` from an offset in the GGUF file.
    pub fn read_at(&self, file: &FileRegion, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        for Span { in_gguf, start, stack } in self.spans_from(offset) {
            if buffer.is_empty() {
                break;
            }
            let len = (in_gguf.end - offset).min(buffer.len() as u64) as usize;
            let (part, rest) = buffer.split_at_mut(len);
            match stack {
                Some(stack) => stack.restore(file, *start, offset - in_gguf.start, part)?,
                None => file.read_stored(start + (offset - in_gguf.start), part)?,
            }
            (offset, buffer) = (in_gguf.end, rest);
        }
        Ok(())
    }
}

impl Stack {
    /// Fills `buffer` from an offset in the tensor, whose panels are at `start`.
    ///
    /// It reads only the blocks that it needs of a panel. A file may state rows of any length, and
    /// reading a whole panel for each part of a row would take quadratic time.
    fn restore(
        &self,
        file: &FileRegion,
        start: u64,
        offset: u64,
        mut buffer: &mut [u8],
    ) -> Result<()> {
        let block_bytes = self.format.block_bytes();
        let row_blocks = self.row_bytes / block_bytes;
        let packed_block_bytes = self.panel_bytes / row_blocks;
        let most = row_blocks.min(buffer.len().div_ceil(block_bytes) + 1);
        let (mut packed, mut restored) =
            (zeros(most * packed_block_bytes)?, zeros(most * block_bytes)?);

        let mut row = offset / self.row_bytes as u64;
        let mut skipped = (offset % self.row_bytes as u64) as usize;
        let mut held = None;
        while !buffer.is_empty() {
            let (part, rest) = buffer.split_at_mut(buffer.len().min(self.row_bytes - skipped));
            let blocks = skipped / block_bytes..(skipped + part.len()).div_ceil(block_bytes);
            let (panel, rows) = self.panel_of(row);
            let at = start + panel + (blocks.start * packed_block_bytes) as u64;
            let packed = &mut packed[..blocks.len() * packed_block_bytes];
            if held.replace((at, packed.len())) != Some((at, packed.len())) {
                file.read_stored(at, packed)?;
            }
            let restored = &mut restored[..blocks.len() * block_bytes];
            self.format.restore_row(packed, (row - rows.start) as usize, restored);
            part.copy_from_slice(&restored[skipped % block_bytes..][..part.len()]);
            (buffer, row, skipped) = (rest, row + 1, 0);
        }
        Ok(())
    }
}
