//! Products of two matrices that are both computed.

use crate::dispatch::{Dispatch, Slot};
use crate::{ChainOp, Kernel, Matrix, Recorder, Result, Shader};

const TILE: usize = 32;

pub(crate) fn kernel(is_transposed: bool) -> Kernel {
    Kernel::new(Shader::Matmul, &[is_transposed.into()]).with_threads(64)
}

impl Recorder {
    /// Multiplies batches of matrices, and runs a chain on the result. Each side has a row for each
    /// batch, whose elements are the rows of its matrix. A transposed right is (columns, depth).
    pub fn matmul(
        &mut self,
        [left, right]: [&Matrix; 2],
        is_transposed: bool,
        chain: &[ChainOp],
        output: &Matrix,
    ) -> Result<()> {
        let (rows, columns, depth) = (left.columns, output.columns, left.element_len);
        let batches = Matrix {
            rows: left.rows,
            columns: rows,
            row_stride: rows * columns,
            column_stride: columns,
            element_len: columns,
            ..output.clone()
        };
        self.in_batches(&[&batches, left, right], 0, |recorder, some| {
            let grid = [columns.div_ceil(TILE), rows.div_ceil(TILE), some.len()];
            let dispatch = Dispatch::new(kernel(is_transposed), grid, 4 * TILE * TILE)
                .times_cost(depth)
                .bind(Slot::Source, &left.slice_rows(some.clone()))
                .bind(Slot::Weights, &right.slice_rows(some.clone()))
                .bind(Slot::Output, &batches.slice_rows(some));
            recorder.push(dispatch.sizes(&[rows, columns, depth]))
        })?;
        self.finish_chain(chain, output)
    }
}
