//! Where the panels of a packed tensor lie.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::{Format, PANEL_ROWS, Panels};

use crate::memory::Memory;

/// A stack of matrices, each padded to whole panels.
#[derive(Clone)]
pub(crate) struct Packed {
    pub format: Format,
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub panel_bytes: usize,
    pub(super) memory: Arc<Memory>,
    pub(super) offset: usize,
}

impl Packed {
    /// The number of panels in one matrix.
    #[inline]
    pub fn panel_count(&self) -> usize {
        self.rows.div_ceil(PANEL_ROWS)
    }

    pub fn bytes(&self) -> usize {
        self.matrices * self.panel_count() * self.panel_bytes
    }

    #[inline]
    pub fn panels(&self, matrix: usize, panels: Range<usize>) -> Panels<'_> {
        let start = self.offset + (matrix * self.panel_count() + panels.start) * self.panel_bytes;
        let bytes = self.memory.part(start..start + panels.len() * self.panel_bytes);
        Panels { format: self.format, columns: self.columns, bytes }
    }

    /// Makes panels of consecutive rows of one matrix, given in the file's form.
    pub(super) fn pack(&self, rows: &[u8], panels: &mut [u8]) {
        let row_bytes = self.columns / self.format.block_len() * self.format.block_bytes();
        let rows = rows.chunks(PANEL_ROWS * row_bytes);
        for (rows, panel) in rows.zip(panels.chunks_mut(self.panel_bytes)) {
            self.format.pack_panel(self.columns, rows, panel);
        }
    }

    /// Decodes one row, counted through the whole stack.
    pub fn unpack_row(&self, row: usize, values: &mut [f32]) {
        self.panels(row / self.rows, 0..self.panel_count()).unpack_row(row % self.rows, values);
    }
}
