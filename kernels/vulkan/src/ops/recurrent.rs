//! Operations on one sequence whose state is of a fixed size.

use siskin_kernels::Rule;

use crate::chain::Fused;
use crate::dispatch::{Dispatch, ELEMENT_COST, Slot};
use crate::{ChainOp, Kernel, Matrix, Recorder, Result, Shader};

/// Where an operation reads its state, and where it writes the next.
pub struct RecurrentState {
    /// None stands for zeros.
    pub current: Option<Matrix>,
    /// It has the shape of the current one.
    pub next: Matrix,
}

impl RecurrentState {
    fn bind(&self, dispatch: Dispatch) -> Dispatch {
        let dispatch = dispatch.bind_any(Slot::State, self.current.as_ref());
        dispatch.bind(Slot::SecondOutput, &self.next).sizes(&[self.current.is_some().into()])
    }
}

impl Recorder {
    /// A causal convolution and its chain. The weights have a row for each tap, and the state has
    /// one row fewer.
    pub fn causal_conv(
        &mut self,
        source: &Matrix,
        weights: &Matrix,
        state: &RecurrentState,
        chain: &[ChainOp],
        output: &Matrix,
    ) -> Result<()> {
        let (fused, rest) = Fused::take(chain);
        let kernel = Kernel::new(Shader::CausalConv, &[]).with_chains(fused.code, 0);
        let dispatch =
            Dispatch::for_elements(kernel, output.columns, output.rows + state.next.rows)
                .chain(&fused)
                .bind(Slot::Source, source)
                .bind(Slot::Weights, weights)
                .bind(Slot::Output, output)
                .sizes(&[output.rows, output.columns, weights.rows]);
        self.push(state.bind(dispatch))?;
        self.finish_chain(rest, output)
    }

    /// The gated delta rule, or a selective scan. Queries, keys, values and the output have a row for
    /// each head of each token, and decays and strengths one for each token. The state has one for
    /// each key of each head.
    pub fn recur(
        &mut self,
        rule: Rule,
        [queries, keys, values, decays, strengths]: &[Matrix; 5],
        state: &RecurrentState,
        output: &Matrix,
    ) -> Result<()> {
        let (tokens, heads) = (decays.rows, decays.columns);
        let kernel = Kernel::new(Shader::Recurrence, &[keys.columns, (rule == Rule::Delta).into()]);
        let dispatch = Dispatch::new(
            kernel,
            [values.columns.div_ceil(16), heads, 1],
            keys.columns * ELEMENT_COST,
        )
        .times_cost(tokens + 16)
        .bind(Slot::Source, queries)
        .bind(Slot::Operand, keys)
        .bind(Slot::SecondOperand, values)
        .bind(Slot::Weights, decays)
        .bind(Slot::Indices, strengths)
        .bind(Slot::Output, output)
        .sizes(&[tokens, heads, keys.rows / tokens, values.columns]);
        self.push(state.bind(dispatch))
    }
}
