//! The step that is only a chain of elementwise operations.

use siskin_kernels::InOut;

use super::fill::Tiling;
use super::{Matrix, Output, Port, Run, Step};
use crate::Result;
use crate::ir::fusion::Stage;

/// A chain that follows no other operation. With no stages, it is a copy.
pub(crate) struct Sweep {
    pub source: Port,
    pub output: Output,
}

impl Step for Sweep {
    fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let (scene, stages) = (run.scene, &self.output.chain.0);
        let source = scene.matrix(self.source);
        let is_across = |matrix: &Matrix| matrix.step > 1 && matrix.rows > 1;
        let transposes = is_across(source)
            || stages.iter().any(
                |stage| matches!(stage, Stage::With(_, port) if is_across(scene.matrix(*port))),
            );
        let tiling = if transposes { Tiling::NARROW } else { Tiling::ANY };

        run.fill_port(self.output.port, tiling, &|block, tile, spare| {
            let mut stages = stages.iter();
            if let Some(values) = source.as_tile(block)
                && let Some(first) = stages.next()
            {
                first.apply(scene, block, InOut::new(values, tile), &[], spare);
            } else {
                source.read(block, tile);
            }
            stages.for_each(|stage| stage.apply(scene, block, InOut::in_place(tile), &[], spare));
        })
    }
}
