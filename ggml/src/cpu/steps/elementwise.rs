//! The step that is only a chain of elementwise operations.

use siskin_kernels::InOut;

use super::fill::Tiling;
use super::{Matrix, Output, Port, Step, StepRunner};
use crate::Result;
use crate::ir::fusion::ChainOp;

/// A chain that starts from a value in memory. An empty chain is a copy.
pub(crate) struct Elementwise {
    pub source: Port,
    pub output: Output,
}

impl Step for Elementwise {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (context, ops) = (run.context, &self.output.chain.0);
        let source = context.matrix(self.source);
        let is_across = |matrix: &Matrix| matrix.step > 1 && matrix.rows > 1;
        let transposes = is_across(source)
            || ops.iter().any(
                |chain_op| matches!(chain_op, ChainOp::With(_, port) if is_across(context.matrix(*port))),
            );
        let tiling = if transposes { Tiling::NARROW } else { Tiling::ANY };

        run.fill_port(self.output.port, tiling, &|block, tile, spare| {
            let mut ops = ops.iter();
            if let Some(values) = source.as_tile(block)
                && let Some(first) = ops.next()
            {
                first.apply(context, block, InOut::new(values, tile), &[], spare);
            } else {
                source.read(block, tile);
            }
            ops.for_each(|chain_op| {
                chain_op.apply(context, block, InOut::in_place(tile), &[], spare)
            });
        })
    }
}
