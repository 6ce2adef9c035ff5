//! Weights as kernels read them: panels of 16 interleaved rows.

use crate::Format;

/// The number of rows in a panel.
pub const PANEL_ROWS: usize = 16;

/// A run of packed panels. The packed form is the same for every tier, and holds no pointers.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    /// The format that the weights had in the file.
    pub format: Format,
    /// The length of a row. Never 0.
    pub columns: usize,
    /// Whole panels, aligned to 4 bytes; 64 is faster.
    pub bytes: &'a [u8],
}

impl Format {
    /// The size of one panel, a multiple of 32, unless it overflows or a row ends inside a block.
    pub fn panel_bytes(self, _columns: usize) -> Option<usize> {
        unreachable!("packing lands next")
    }

    /// Packs up to 16 consecutive rows of a file, writing the whole panel. Absent rows are zero.
    pub fn pack_panel(self, _columns: usize, _rows: &[u8], _panel: &mut [u8]) {
        unreachable!("packing lands next")
    }
}

impl Panels<'_> {
    /// Decodes one row, counted from the first panel.
    pub fn unpack_row(&self, _row: usize, _values: &mut [f32]) {
        unreachable!("packing lands next")
    }
}
