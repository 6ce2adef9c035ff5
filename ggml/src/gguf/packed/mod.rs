//! Packed models: a GGUF file whose matrices are stored as the CPU's kernels read them.
//!
//! A load maps those in place. To all else the file reads as the GGUF file that it was made from,
//! byte for byte. Its numbers are little-endian, and 64 bits wide:
//!
//! | Part | Holds |
//! |---|---|
//! | head | [`MAGIC`], the version, the length of the GGUF file, and the number of stacks |
//! | table | for each stack of matrices, in order: its offset in the GGUF file, its type, and its matrices, rows and columns |
//! | body | the GGUF file, but for each stack zeros up to a multiple of 64 bytes, and then its panels |
//! | tail | the XXH3 hash of the GGUF file |
//!
//! So the layout of panels is part of the format. A change to it needs a new version, and a way to
//! restore the rows of the old one.

mod read;
mod write;

use std::ops::Range;

use siskin_kernels::{Format, PANEL_ROWS};

use super::tensor_info::value_count;
use super::{TensorInfo, TensorType};
use crate::memory::LINE;

pub(super) use write::write;

const MAGIC: u64 = u64::from_le_bytes(*b"SISKPACK");
const VERSION: u64 = 1;

type Head = [u64; 4];
type TableRow = [u64; 5];

/// Where each part of a GGUF file lies in its packed model.
#[derive(Debug)]
pub(crate) struct PackedIndex {
    /// They cover the GGUF file, in order. None is empty.
    spans: Vec<Span>,
    pub gguf_len: u64,
    /// Where the body ends.
    tail: u64,
}

#[derive(Debug)]
struct Span {
    in_gguf: Range<u64>,
    /// Where it starts in the packed model.
    start: u64,
    /// Without one, its bytes are stored as they are.
    stack: Option<Stack>,
}

/// A tensor that is stored as panels. None of its sizes is zero, and their products fit.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stack {
    offset: u64,
    format: Format,
    matrices: u64,
    rows: u64,
    columns: usize,
    row_bytes: usize,
    panel_bytes: usize,
}

impl Stack {
    /// `None` for a tensor that is stored as it is.
    fn of(tensor: &TensorInfo) -> Option<Self> {
        let [stack @ .., rows, columns] = tensor.shape() else { return None };
        let (id, matrices) = (tensor.tensor_type().ok()?.id(), value_count(stack)?);
        Self::from_table([tensor.offset, id.into(), matrices, *rows as u64, *columns as u64])
    }

    fn from_table([offset, id, matrices, rows, columns]: TableRow) -> Option<Self> {
        let format = TensorType::from_id(id.try_into().ok()?)?.format();
        let columns = columns.try_into().ok()?;
        let expanded_bytes = format.panel_bytes(columns)?;
        let panel_bytes =
            format.compact().map_or(Some(expanded_bytes), |it| it.panel_bytes(columns))?;
        rows.div_ceil(PANEL_ROWS as u64).checked_mul(matrices)?.checked_mul(panel_bytes as u64)?;
        // A short matrix would be mostly padding.
        let is_tall = rows >= PANEL_ROWS as u64 && matrices > 0 && columns > 0;
        let row_bytes = format.row_bytes(columns)?;
        let stack = Self { offset, format, matrices, rows, columns, row_bytes, panel_bytes };
        (is_tall && format.packs_losslessly()).then_some(stack)
    }

    fn table_row(&self) -> TableRow {
        [self.offset, self.format.id().into(), self.matrices, self.rows, self.columns as u64]
    }

    fn panels_in_matrix(&self) -> u64 {
        self.rows.div_ceil(PANEL_ROWS as u64)
    }

    fn packed_bytes(&self) -> u64 {
        self.matrices * self.panels_in_matrix() * self.panel_bytes as u64
    }

    /// The offset of the panel that holds a row of the stack, and the rows that it holds.
    fn panel_of(&self, row: u64) -> (u64, Range<u64>) {
        let (matrix, panel) = (row / self.rows, row % self.rows / PANEL_ROWS as u64);
        let first = matrix * self.rows + panel * PANEL_ROWS as u64;
        let end = (first + PANEL_ROWS as u64).min((matrix + 1) * self.rows);
        ((matrix * self.panels_in_matrix() + panel) * self.panel_bytes as u64, first..end)
    }
}

impl PackedIndex {
    /// `None` if the stacks are out of order, overlap, or pass the end.
    fn new(stacks: &[Stack], gguf_len: u64) -> Option<Self> {
        let table_end = size_of::<Head>() + stacks.len() * size_of::<TableRow>();
        let mut index = Self { spans: Vec::new(), gguf_len: 0, tail: table_end as u64 };
        for &stack in stacks {
            index.push_plain(stack.offset)?;
            index.tail = index.tail.checked_next_multiple_of(LINE as u64)?;
            let len =
                stack.matrices.checked_mul(stack.rows)?.checked_mul(stack.row_bytes as u64)?;
            index.push(len, stack.packed_bytes(), Some(stack))?;
        }
        index.push_plain(gguf_len)?;
        Some(index)
    }

    fn push_plain(&mut self, end: u64) -> Option<()> {
        let len = end.checked_sub(self.gguf_len)?;
        if len == 0 { Some(()) } else { self.push(len, len, None) }
    }

    fn push(&mut self, len: u64, stored_len: u64, stack: Option<Stack>) -> Option<()> {
        let in_gguf = self.gguf_len..self.gguf_len.checked_add(len)?;
        let start = self.tail;
        (self.gguf_len, self.tail) = (in_gguf.end, start.checked_add(stored_len)?);
        self.spans.push(Span { in_gguf, start, stack });
        Some(())
    }

    /// The spans from the one that holds this byte of the GGUF file.
    fn spans_from(&self, offset: u64) -> &[Span] {
        &self.spans[self.spans.partition_point(|span| span.in_gguf.end <= offset)..]
    }

    /// Where a tensor's panels lie, if it is stored as panels.
    pub fn panels(&self, tensor: &TensorInfo) -> Option<Range<u64>> {
        let (span, stack) = (self.spans_from(tensor.offset).first()?, Stack::of(tensor)?);
        (span.stack == Some(stack)).then(|| span.start..span.start + stack.packed_bytes())
    }

    /// Where a byte of the GGUF file lies, or the panel that holds it starts.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn locate(&self, offset: u64) -> u64 {
        let Some(span) = self.spans_from(offset).first() else { return self.tail };
        let within = offset - span.in_gguf.start;
        span.start + span.stack.map_or(within, |it| it.panel_of(within / it.row_bytes as u64).0)
    }
}
