//! Where the panels of a packed tensor lie.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::{Compact, Expansion, Format, PANEL_ROWS, Panels};

use crate::memory::{Memory, fits, product};
use crate::tensor::PackedWeights;
use crate::{LoadOptions, Result, Tensor};

/// How i-quants are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codebooks {
    /// As indices, which take no more than the file does. The CPU expands them as it multiplies.
    Indexed,
    /// As 4-bit codes, which are what kernels read.
    Expanded,
}

impl Codebooks {
    pub(super) fn of(options: &LoadOptions) -> Self {
        if options.expands_codebooks { Self::Expanded } else { Self::Indexed }
    }

    /// Whether the panels of a format then have the form that a packed model stores.
    pub(super) fn are_as_stored(self, format: Format) -> bool {
        self == Self::Indexed || format.compact().is_none()
    }
}

/// A stack of matrices, each padded to whole panels.
#[derive(Clone)]
pub(crate) struct Packed {
    pub format: Format,
    /// The form of its panels, if they must be expanded before they are multiplied.
    pub compact: Option<Compact>,
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub panel_bytes: usize,
    pub memory: Arc<Memory>,
    pub offset: usize,
}

impl Packed {
    /// A place at the start of memory that does not exist yet.
    pub(super) fn arrange(shape: &[usize], format: Format, codebooks: Codebooks) -> Result<Self> {
        let (matrices, rows, columns) = match *shape {
            [ref stack @ .., rows, columns] => (product(stack.iter().copied())?, rows, columns),
            // A vector gets a row for each block: as one row it would be padded to a panel of
            // sixteen.
            [len] => (1, len / format.block_len(), format.block_len()),
            [] => (1, 1, 1),
        };
        let compact = format.compact().filter(|_| codebooks == Codebooks::Indexed);
        let expanded_bytes = fits(format.panel_bytes(columns))?;
        let panel_bytes = compact.and_then(|it| it.panel_bytes(columns)).unwrap_or(expanded_bytes);
        product([matrices, rows.div_ceil(PANEL_ROWS), panel_bytes])?;
        let memory = Arc::default();
        Ok(Self { format, compact, matrices, rows, columns, panel_bytes, memory, offset: 0 })
    }

    /// The CPU's view of a tensor's packed weights, whichever back end holds them.
    pub fn of(tensor: &Tensor, weights: &dyn PackedWeights) -> Result<Self> {
        let (memory, offset) = weights.on_host()?;
        let codebooks = if weights.is_compact() { Codebooks::Indexed } else { Codebooks::Expanded };
        let place = Self::arrange(tensor.shape(), tensor.tensor_type().format(), codebooks)?;
        Ok(Self { memory, offset, ..place })
    }

    /// The number of panels in one matrix.
    #[inline]
    pub fn panel_count(&self) -> usize {
        self.rows.div_ceil(PANEL_ROWS)
    }

    /// The length of the tile that [`panels`](Self::panels) needs for each panel.
    #[inline]
    pub fn expanded_len(&self) -> usize {
        self.compact.map_or(0, |compact| compact.expanded_bytes(self.panel_bytes) / 4)
    }

    /// Some panels as kernels read them: in place, or else in `tile`.
    #[inline]
    pub fn panels<'a>(
        &'a self,
        matrix: usize,
        panels: Range<usize>,
        (expansion, tile): (&dyn Expansion, &'a mut [f32]),
    ) -> Panels<'a> {
        let (len, mut bytes) = (panels.len() * self.expanded_len(), self.stored(matrix, panels));
        if let Some(compact) = &self.compact {
            let expanded = bytemuck::cast_slice_mut(&mut tile[..len]);
            expansion.expand(compact, bytes, expanded);
            bytes = expanded;
        }
        Panels { format: self.format, columns: self.columns, bytes }
    }

    /// The same weights, with their codebooks expanded.
    pub fn expanded(self) -> Result<Self> {
        let Some(compact) = self.compact else { return Ok(self) };
        let panel_bytes = compact.expanded_bytes(self.panel_bytes);
        let mut memory = Memory::new(product([self.matrices, self.panel_count(), panel_bytes])?)?;
        compact
            .expand(self.memory.part(self.offset..self.offset + self.bytes()), memory.bytes_mut());
        Ok(Self { compact: None, panel_bytes, memory: Arc::new(memory), offset: 0, ..self })
    }

    #[inline]
    fn stored(&self, matrix: usize, panels: Range<usize>) -> &[u8] {
        let start = self.offset + (matrix * self.panel_count() + panels.start) * self.panel_bytes;
        self.memory.part(start..start + panels.len() * self.panel_bytes)
    }

    /// Makes panels of consecutive rows of one matrix, given in the file's form.
    pub(super) fn pack(&self, rows: &[u8], panels: &mut [u8]) {
        let row_bytes = self.columns / self.format.block_len() * self.format.block_bytes();
        let rows = rows.chunks(PANEL_ROWS * row_bytes);
        for (rows, panel) in rows.zip(panels.chunks_mut(self.panel_bytes)) {
            match &self.compact {
                Some(compact) => compact.pack_panel(self.columns, rows, panel),
                None => self.format.pack_panel(self.columns, rows, panel),
            }
        }
    }

    /// Decodes one row, counted through the whole stack.
    pub fn unpack_row(&self, row: usize, values: &mut [f32]) {
        let (matrix, panel, row) =
            (row / self.rows, row % self.rows / PANEL_ROWS, row % self.rows % PANEL_ROWS);
        let (Self { format, columns, .. }, bytes) = (self, self.stored(matrix, panel..panel + 1));
        match &self.compact {
            Some(compact) => compact.unpack_row(bytes, row, values),
            None => Panels { format: *format, columns: *columns, bytes }.unpack_row(row, values),
        }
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

    fn is_compact(&self) -> bool {
        self.compact.is_some()
    }

    fn on_host(&self) -> Result<(Arc<Memory>, usize)> {
        Ok((Arc::clone(&self.memory), self.offset))
    }
}
