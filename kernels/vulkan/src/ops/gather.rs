//! Operations that follow indices. Each leaves a result alone if its index is out of range.

use crate::dispatch::{Dispatch, Slot};
use crate::{ChainOp, Kernel, Matrix, Recorder, Result, Shader, Weights};

impl Recorder {
    /// Copies the rows of `source` that a column of indices names.
    pub fn gather(&mut self, source: &Matrix, indices: &Matrix, output: &Matrix) -> Result<()> {
        self.in_batches(&[source], 0, |recorder, part| {
            recorder.in_batches(&[output, indices], 0, |recorder, rows| {
                let [indices, output] = [indices, output].map(|all| all.slice_rows(rows.clone()));
                let dispatch = gather(false, &source.slice_rows(part.clone()), &indices, &output);
                recorder.push(dispatch.sizes(&[part.start, part.len()]))
            })
        })
    }

    /// Copies, from each row of `source`, the columns that the same row of `indices` names.
    pub fn pick(&mut self, source: &Matrix, indices: &Matrix, output: &Matrix) -> Result<()> {
        self.in_batches(&[output, source, indices], 0, |recorder, rows| {
            let [source, indices, output] =
                [source, indices, output].map(|all| all.slice_rows(rows.clone()));
            recorder.push(gather(true, &source, &indices, &output).sizes(&[0, source.columns]))
        })
    }

    /// Copies `source`, with `rows` in the places that a column of indices names.
    pub fn scatter(
        &mut self,
        source: &Matrix,
        indices: &Matrix,
        rows: &Matrix,
        output: &Matrix,
    ) -> Result<()> {
        self.elementwise(source, &[], output)?;
        let dispatch = Dispatch::for_rows(Kernel::new(Shader::Scatter, &[]), rows);
        let dispatch = dispatch.bind(Slot::Indices, indices).bind(Slot::Output, output);
        self.push(dispatch.sizes(&[rows.rows, output.rows]))
    }

    /// Decodes the rows of packed weights that a column of indices names, and runs a chain on them.
    pub fn look_up(
        &mut self,
        table: &Weights,
        indices: &Matrix,
        chain: &[ChainOp],
        output: &Matrix,
    ) -> Result<()> {
        let kernel = Kernel::new(Shader::LookUp, &[]).with_format(table.format);
        self.in_batches(&[output, indices], 0, |recorder, rows| {
            let [indices, output] = [indices, output].map(|all| all.slice_rows(rows.clone()));
            table.parts(recorder.slot_len()).into_iter().try_for_each(|part| {
                let dispatch =
                    Dispatch::for_elements(kernel, table.columns.div_ceil(4), output.rows)
                        .bind(Slot::Weights, &part.panels)
                        .bind(Slot::Indices, &indices)
                        .bind(Slot::Output, &output)
                        .sizes(&[table.columns, part.outputs.start, part.outputs.len()]);
                recorder.push(dispatch.sharing_output())
            })
        })?;
        self.finish_chain(chain, output)
    }

    /// Writes the largest of a column of indices, or 0, to the one element of `output`.
    pub fn largest_index(&mut self, indices: &Matrix, output: &Matrix) -> Result<()> {
        let dispatch = Dispatch::for_elements(Kernel::new(Shader::CheckIndices, &[]), 1, 1);
        self.push(
            dispatch.bind(Slot::Indices, indices).bind(Slot::Output, output).sizes(&[indices.rows]),
        )
    }
}

fn gather(picks_columns: bool, source: &Matrix, indices: &Matrix, output: &Matrix) -> Dispatch {
    let kernel = Kernel::new(Shader::Gather, &[picks_columns.into()]);
    Dispatch::for_elements(kernel, output.rows * output.columns, 1)
        .bind(Slot::Source, source)
        .bind(Slot::Indices, indices)
        .bind(Slot::Output, output)
        .sizes(&[output.rows, output.columns])
}
