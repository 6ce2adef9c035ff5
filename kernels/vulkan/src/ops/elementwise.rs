//! Chains of elementwise operations, and copies.

use crate::chain::{self, Fused};
use crate::dispatch::{Dispatch, Slot};
use crate::{ChainOp, Kernel, Matrix, Recorder, Result, Shader};

impl Recorder {
    /// `output = chain(source)`. With no chain it copies the bits, and fills any further columns
    /// of the output with zeros.
    pub fn elementwise(
        &mut self,
        source: &Matrix,
        chain: &[ChainOp],
        output: &Matrix,
    ) -> Result<()> {
        self.sweep(Some(source), chain, output)
    }

    /// Copies a view into order. `axes` are its sizes and strides, innermost first, and `source`
    /// spans it.
    pub fn compact(&mut self, source: &Matrix, axes: &[[usize; 2]], output: &Matrix) -> Result<()> {
        let len = output.rows * output.columns;
        let axes: [_; 6] = std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or([1, 0]));
        let dispatch = Dispatch::for_elements(Kernel::new(Shader::Compact, &[]), len, 1);
        let dispatch = dispatch.bind(Slot::Source, source).bind(Slot::Output, output);
        self.push(dispatch.sizes(axes.as_flattened()).sizes(&[len]))
    }

    /// Runs what is left of a chain, in place.
    pub(crate) fn finish_chain(&mut self, chain: &[ChainOp], output: &Matrix) -> Result<()> {
        if chain.is_empty() { Ok(()) } else { self.sweep(None, chain, output) }
    }

    /// The rows themselves if kernels can read them four values at a time, or else a padded copy.
    pub(crate) fn aligned(&mut self, rows: &Matrix) -> Result<Matrix> {
        if rows.has_aligned_rows() {
            return Ok(rows.clone());
        }
        let copy = self.scratch(rows.rows, rows.columns.next_multiple_of(4));
        self.elementwise(rows, &[], &copy)?;
        Ok(copy)
    }

    fn sweep(&mut self, source: Option<&Matrix>, chain: &[ChainOp], output: &Matrix) -> Result<()> {
        let matrices: Vec<_> =
            [output].into_iter().chain(source).chain(chain::operands(chain)).collect();
        self.in_batches(&matrices, output.columns, |recorder, rows| {
            let chain = chain::slice_rows(chain, &rows);
            let (fused, rest) = Fused::take(&chain);
            let (source, output) =
                (source.map(|all| all.slice_rows(rows.clone())), output.slice_rows(rows));
            let kernel = Kernel::new(Shader::Elementwise, &[source.is_none().into()]);
            let dispatch = Dispatch::for_elements(
                kernel.with_chains(fused.code, 0),
                output.rows * output.columns,
                1,
            )
            .chain(&fused)
            .bind_any(Slot::Source, source.as_ref())
            .bind(Slot::Output, &output)
            .sizes(&[
                output.rows,
                output.columns,
                source.map_or(0, |source| source.columns),
            ]);
            recorder.push(dispatch)?;
            recorder.finish_chain(rest, &output)
        })
    }
}
