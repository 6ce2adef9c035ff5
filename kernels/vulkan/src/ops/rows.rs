//! Operations that read a whole row: norms, softmax, reductions, running sums and top-k.

use crate::chain::{self, Fused};
use crate::dispatch::{Dispatch, Slot};
use crate::{ChainOp, Kernel, Matrix, Recorder, Result, Shader};

/// Top-k finds one value a round, so for more than this it is faster to sort.
const MOST_ROUNDS: usize = 64;

/// An RMS norm, or a layer norm.
#[derive(Clone, Copy)]
pub struct Norm {
    /// Whether the mean is taken out first.
    pub centred: bool,
    /// What is added to the variance.
    pub epsilon: f32,
}

impl Norm {
    /// The constant of `norm.glsl`.
    pub(super) fn code(self) -> usize {
        1 + usize::from(self.centred)
    }
}

/// What a reduction gives.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reduction {
    Sum,
    Mean,
    Max,
}

impl Reduction {
    fn kernel(self, shader: Shader) -> Kernel {
        Kernel::new(shader, &[(self == Self::Max).into()])
    }

    fn divisor(self, count: usize) -> f32 {
        if self == Self::Mean { count as f32 } else { 1.0 }
    }
}

impl Recorder {
    /// `output = chain(norm(source))`.
    pub fn norm(
        &mut self,
        norm: Norm,
        source: &Matrix,
        chain: &[ChainOp],
        output: &Matrix,
    ) -> Result<()> {
        let kernel = Kernel::new(Shader::Norm, &[norm.code()]);
        self.each_row(kernel, source, chain, output, &|dispatch| dispatch.float(norm.epsilon))
    }

    /// `output = chain(softmax(source))`.
    pub fn softmax(&mut self, source: &Matrix, chain: &[ChainOp], output: &Matrix) -> Result<()> {
        self.each_row(Kernel::new(Shader::Softmax, &[]), source, chain, output, &|dispatch| {
            dispatch
        })
    }

    /// The indices of each row's largest values, as many as the output has columns.
    pub fn top_k(&mut self, source: &Matrix, output: &Matrix) -> Result<()> {
        if output.columns > MOST_ROUNDS {
            return self.sort(source, output);
        }
        let finish =
            |dispatch: Dispatch| dispatch.sizes(&[output.columns]).times_cost(output.columns);
        self.each_row(Kernel::new(Shader::TopK, &[]), source, &[], output, &finish)
    }

    fn sort(&mut self, source: &Matrix, output: &Matrix) -> Result<()> {
        let (kernel, len) = (Kernel::new(Shader::Sort, &[]), source.columns);
        self.in_batches(&[output, source], 0, |recorder, rows| {
            let grid = [len.div_ceil(kernel.threads()), rows.len(), 1];
            let dispatch = Dispatch::new(kernel, grid, len.saturating_mul(8 * kernel.threads()))
                .bind(Slot::Source, &source.slice_rows(rows.clone()))
                .bind(Slot::Output, &output.slice_rows(rows));
            recorder.push(dispatch.sizes(&[len, output.columns]))
        })
    }

    /// The running sum of each row.
    pub fn cumulative_sum(&mut self, source: &Matrix, output: &Matrix) -> Result<()> {
        self.each_row(Kernel::new(Shader::CumulativeSum, &[]), source, &[], output, &|dispatch| {
            dispatch
        })
    }

    /// Reduces each row to one value.
    pub fn reduce_rows(
        &mut self,
        reduction: Reduction,
        source: &Matrix,
        output: &Matrix,
    ) -> Result<()> {
        let finish = |dispatch: Dispatch| dispatch.float(reduction.divisor(source.columns));
        self.each_row(reduction.kernel(Shader::ReduceRows), source, &[], output, &finish)
    }

    /// Reduces each run of consecutive rows to one row.
    pub fn reduce_columns(
        &mut self,
        reduction: Reduction,
        source: &Matrix,
        output: &Matrix,
    ) -> Result<()> {
        let (count, kernel) =
            (source.rows / output.rows.max(1), reduction.kernel(Shader::ReduceColumns));
        let dispatch = Dispatch::for_elements(kernel, output.rows * output.columns, 1)
            .bind(Slot::Source, source)
            .bind(Slot::Output, output)
            .sizes(&[output.rows, output.columns, count])
            .float(reduction.divisor(count));
        self.push(dispatch.times_cost(count))
    }

    /// Runs a kernel with a workgroup for each row. `finish` adds its own arguments.
    pub(super) fn each_row(
        &mut self,
        kernel: Kernel,
        source: &Matrix,
        chain: &[ChainOp],
        output: &Matrix,
        finish: &dyn Fn(Dispatch) -> Dispatch,
    ) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        let kernel = kernel.with_threads(self.tiles().row_threads());
        let matrices: Vec<_> = [output, source].into_iter().chain(chain::operands(chain)).collect();
        self.in_batches(&matrices, 0, |recorder, rows| {
            let chain = chain::slice_rows(chain, &rows);
            let ((fused, rest), output) = (Fused::take(&chain), output.slice_rows(rows.clone()));
            let dispatch =
                Dispatch::for_rows(kernel.with_chains(fused.code, 0), &source.slice_rows(rows));
            recorder.push(finish(dispatch.chain(&fused).bind(Slot::Output, &output)))?;
            recorder.finish_chain(rest, &output)
        })
    }
}
