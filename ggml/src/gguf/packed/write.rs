//! Writes a packed model, from start to end.

use siskin_kernels::PANEL_ROWS;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Head, MAGIC, PackedIndex, Span, Stack, VERSION};
use crate::Error;
use crate::gguf::TensorInfo;
use crate::gguf::contents::Sink;
use crate::gguf::format::damaged;
use crate::gguf::region::FileRegion;
use crate::memory::{LINE, zeros};

/// Gives `sink` the packed model of a file that has these tensors.
pub fn write<E: From<Error>>(
    file: &FileRegion,
    tensors: &[TensorInfo],
    sink: &mut Sink<'_, E>,
) -> Result<(), E> {
    let mut stacks = Vec::from_iter(tensors.iter().filter_map(Stack::of));
    stacks.sort_by_key(|stack| stack.offset);
    let index = PackedIndex::new(&stacks, file.len);
    let index = index.ok_or_else(|| damaged("its tensors overlap").about(&file.name))?;

    let head: Head = [MAGIC, VERSION, file.len, stacks.len() as u64];
    let start = Vec::from_iter(head.into_iter().chain(stacks.iter().flat_map(Stack::table_row)));
    sink(bytemuck::cast_slice(&start), 0)?;

    let (mut hasher, mut written) = (Xxh3Default::new(), size_of_val(&start[..]) as u64);
    for Span { in_gguf, start, stack } in &index.spans {
        let Some(stack) = stack else {
            written += in_gguf.end - in_gguf.start;
            file.stream(in_gguf.clone(), &mut |bytes, done| {
                hasher.update(bytes);
                sink(bytes, done)
            })?;
            continue;
        };
        sink(&[0; LINE][..(start - written) as usize], in_gguf.start)?;
        written = start + stack.packed_bytes();
        stack.pack(file, &mut hasher, sink)?;
    }
    sink(&hasher.digest().to_le_bytes(), file.len)
}

impl Stack {
    fn pack<E: From<Error>>(
        &self,
        file: &FileRegion,
        hasher: &mut Xxh3Default,
        sink: &mut Sink<'_, E>,
    ) -> Result<(), E> {
        let (mut buffer, mut panel) =
            (zeros(PANEL_ROWS * self.row_bytes)?, zeros(self.panel_bytes)?);
        let offset_of = |row: u64| self.offset + row * self.row_bytes as u64;
        let mut rows = 0..0;
        while rows.end < self.matrices * self.rows {
            (_, rows) = self.panel_of(rows.end);
            let bytes = &mut buffer[..(rows.end - rows.start) as usize * self.row_bytes];
            file.read_at(offset_of(rows.start), bytes)?;
            hasher.update(bytes);
            match self.format.compact() {
                Some(compact) => compact.pack_panel(self.columns, bytes, &mut panel),
                None => self.format.pack_panel(self.columns, bytes, &mut panel),
            }
            sink(&panel, offset_of(rows.end))?;
        }
        Ok(())
    }
}
