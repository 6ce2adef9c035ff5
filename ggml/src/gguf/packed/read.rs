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
    fn restore(
        &self,
        file: &FileRegion,
        start: u64,
        offset: u64,
        mut buffer: &mut [u8],
    ) -> Result<()> {
        let (mut panel, mut bytes) = (zeros(self.panel_bytes)?, zeros(self.row_bytes)?);
        let (mut row, mut skipped) =
            (offset / self.row_bytes as u64, offset % self.row_bytes as u64);
        let mut held = 0..0;
        while !buffer.is_empty() {
            if !held.contains(&row) {
                let at;
                (at, held) = self.panel_of(row);
                file.read_stored(start + at, &mut panel)?;
            }
            self.format.restore_row(&panel, (row - held.start) as usize, &mut bytes);
            let wanted = &bytes[skipped as usize..];
            let (part, rest) = buffer.split_at_mut(wanted.len().min(buffer.len()));
            part.copy_from_slice(&wanted[..part.len()]);
            (buffer, row, skipped) = (rest, row + 1, 0);
        }
        Ok(())
    }
}
