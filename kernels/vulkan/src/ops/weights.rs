//! Packed weights in a buffer, and the parts of them that fit a slot.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::{Format, PANEL_ROWS};

use crate::{Buffer, Matrix};

/// A stack of matrices, each padded to whole panels.
#[derive(Clone)]
pub struct Weights {
    /// Where they lie.
    pub buffer: Arc<Buffer>,
    /// Their first byte, a multiple of 16.
    pub offset: usize,
    /// The format that they had in the file.
    pub format: Format,
    /// The number of matrices.
    pub matrices: usize,
    /// The number of rows in each.
    pub outputs: usize,
    /// The length of a row.
    pub columns: usize,
}

/// Some outputs of some matrices.
pub(super) struct Part {
    /// A row for each matrix, and an element for each panel.
    pub panels: Matrix,
    pub matrices: Range<usize>,
    pub outputs: Range<usize>,
}

impl Weights {
    fn panel_len(&self) -> usize {
        self.format.panel_bytes(self.columns).expect("the rows are whole blocks") / 4
    }

    /// Cuts them into parts of at most `len` words: whole matrices if one fits, or else rows.
    pub(super) fn parts(&self, len: usize) -> Vec<Part> {
        let (panel_len, panels) = (self.panel_len(), self.outputs.div_ceil(PANEL_ROWS));
        let all = Matrix {
            row_stride: panels * panel_len,
            column_stride: panel_len,
            element_len: panel_len,
            ..Matrix::dense(&self.buffer, self.offset / 4, self.matrices, panels)
        };
        let mut parts = Vec::new();
        for matrices in pieces(self.matrices, len / all.row_stride) {
            for some in pieces(panels, len / panel_len) {
                parts.push(Part {
                    outputs: some.start * PANEL_ROWS..self.outputs.min(some.end * PANEL_ROWS),
                    panels: all.slice_rows(matrices.clone()).slice_columns(some),
                    matrices: matrices.clone(),
                });
            }
        }
        parts
    }

    /// Both of these as one part, and the bytes from its start to each, if one slot can hold them.
    pub(super) fn paired_with(&self, other: &Self, len: usize) -> Option<(Part, [usize; 2])> {
        let key =
            |own: &Self| (own.buffer.id(), own.format, own.matrices, own.outputs, own.columns);
        let first = if self.offset <= other.offset { self } else { other };
        let [mut part] = <[Part; 1]>::try_from(first.parts(len)).ok()?;
        part.panels.element_len += self.offset.abs_diff(other.offset) / 4;
        let places = [self.offset - first.offset, other.offset - first.offset];
        (key(self) == key(other) && part.panels.span() <= len).then_some((part, places))
    }
}

/// Cuts `0..len` into equal pieces of at most `most`, or of 1.
fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let step = len.div_ceil(len.div_ceil(most.max(1)));
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
