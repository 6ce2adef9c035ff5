//! Where the panels of a packed tensor lie.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::{Format, PANEL_ROWS, Panels};

use crate::memory::{Memory, fits, product};
use crate::tensor::PackedWeights;
use crate::{Result, Tensor};

/// A stack of matrices, each padded to whole panels.
#[derive(Clone)]
pub(crate) struct Packed {
    pub format: Format,
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub panel_bytes: usize,
    pub memory: Arc<Memory>,
    pub offset: usize,
}

impl Packed {
    /// A place at the start of `memory`, which need not exist yet.
    pub(super) fn arrange(shape: &[usize], format: Format, memory: &Arc<Memory>) -> Result<Self> {
        let (matrices, rows, columns) = match *shape {
            [ref stack @ .., rows, columns] => (product(stack.iter().copied())?, rows, columns),
            // A vector gets a row for each block: as one row it would be padded to a panel of
            // sixteen.
            [len] => (1, len / format.block_len(), format.block_len()),
            [] => (1, 1, 1),
        };
        let panel_bytes = fits(format.panel_bytes(columns))?;
        product([matrices, rows.div_ceil(PANEL_ROWS), panel_bytes])?;
        let memory = Arc::clone(memory);
        Ok(Self { format, matrices, rows, columns, panel_bytes, memory, offset: 0 })
    }

    /// The CPU's view of a tensor's packed weights, whichever back end holds them.
    pub fn of(tensor: &Tensor, weights: &dyn PackedWeights) -> Result<Self> {
        let (memory, offset) = weights.on_host()?;
        Ok(Self {
            offset,
            ..Self::arrange(tensor.shape(), tensor.tensor_type().format(), &memory)?
        })
    }

    /// The number of panels in one matrix.
    #[inline]
    pub fn panel_count(&self) -> usize {
        self.rows.div_ceil(PANEL_ROWS)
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

impl PackedWeights for Packed {
    fn bytes(&self) -> usize {
        self.matrices * self.panel_count() * self.panel_bytes
    }

    fn unpack(&self, values: &mut [f32]) -> Result<()> {
        for (row, values) in values.chunks_exact_mut(self.columns).enumerate() {
            self.unpack_row(row, values);
        }
        Ok(())
    }

    fn on_host(&self) -> Result<(Arc<Memory>, usize)> {
        Ok((Arc::clone(&self.memory), self.offset))
    }
}
