//! A view of a buffer as rows and columns, which is what a kernel's slot holds.

use std::ops::Range;
use std::sync::Arc;

use crate::Buffer;

/// Rows and columns of 32-bit words, which also count every place and stride.
#[derive(Clone)]
pub struct Matrix {
    /// Where it lies.
    pub buffer: Arc<Buffer>,
    /// Its first element.
    pub start: usize,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Rows come in runs of this many. It is 0 if there is one run.
    pub inner_rows: usize,
    /// From one run to the next.
    pub outer_stride: usize,
    /// From one row of a run to the next.
    pub row_stride: usize,
    /// From one column to the next.
    pub column_stride: usize,
    /// The size of an element. It is more than 1 where an element is a whole row or panel.
    pub element_len: usize,
}

impl Matrix {
    /// Elements in order, with no gaps.
    pub fn dense(buffer: &Arc<Buffer>, start: usize, rows: usize, columns: usize) -> Self {
        Self {
            buffer: Arc::clone(buffer),
            start,
            rows,
            columns,
            inner_rows: 0,
            outer_stride: 0,
            row_stride: columns,
            column_stride: 1,
            element_len: 1,
        }
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0 || self.element_len == 0
    }

    /// Some of the rows. They start at the start of a run.
    pub fn slice_rows(&self, rows: Range<usize>) -> Self {
        let skipped = match self.inner_rows {
            0 => rows.start * self.row_stride,
            inner => {
                assert!(rows.start.is_multiple_of(inner));
                rows.start / inner * self.outer_stride
            }
        };
        Self { start: self.start + skipped, rows: rows.len(), ..self.clone() }
    }

    /// Some of the columns.
    pub fn slice_columns(&self, columns: Range<usize>) -> Self {
        let start = self.start + columns.start * self.column_stride;
        Self { start, columns: columns.len(), ..self.clone() }
    }

    /// From its first word to past its last.
    pub(crate) fn span(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let last_row = match self.inner_rows {
            0 => (self.rows - 1) * self.row_stride,
            inner => {
                let last = self.rows - 1;
                last / inner * self.outer_stride + last.min(inner - 1) * self.row_stride
            }
        };
        last_row + (self.columns - 1) * self.column_stride + self.element_len
    }

    /// Whether each row is whole vectors of four, at addresses that suit them.
    pub(crate) fn has_aligned_rows(&self) -> bool {
        let numbers = [self.start, self.columns, self.outer_stride, self.row_stride];
        self.column_stride == 1 && numbers.iter().all(|number| number.is_multiple_of(4))
    }
}
