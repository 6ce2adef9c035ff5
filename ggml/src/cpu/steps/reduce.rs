//! Reductions along an axis, and top-k, which also serves MoE routing.

use std::cmp::Ordering;

use siskin_kernels::{Binary, InOut, Operand};

use super::fill::Tiling;
use super::{Output, Port, Step, StepRunner, pieces};
use crate::ir::Reduction;
use crate::{Error, Result};

/// Rows are added up in groups of this many, so that rounding errors grow slowly.
const GROUP_ROWS: usize = 256;

/// Reduces each row to one value.
pub(crate) struct ReduceRows {
    pub reduction: Reduction,
    pub source: Port,
    pub output: Output,
}

impl Step for ReduceRows {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (vectors, source) = (run.context.tier.vectors, run.context.matrix(self.source));
        run.fill(&self.output, Tiling::WHOLE_ROWS.cost(source.columns), |block, tile, _| {
            for (row, result) in block.rows.clone().zip(tile) {
                let row = source.row(row);
                *result = match self.reduction {
                    Reduction::Sum => vectors.sum(row),
                    Reduction::Mean => vectors.sum(row) / row.len() as f32,
                    Reduction::Max => vectors.max(row),
                };
            }
        })
    }
}

/// Reduces each run of consecutive rows to one row.
pub(crate) struct ReduceColumns {
    pub reduction: Reduction,
    pub source: Port,
    pub output: Output,
}

impl Step for ReduceColumns {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (vectors, source) = (run.context.tier.vectors, run.context.matrix(self.source));
        let count = source.rows / run.context.matrix(self.output.port).rows.max(1);
        let (op, identity) = match self.reduction {
            Reduction::Sum | Reduction::Mean => (Binary::Add, 0.0),
            Reduction::Max => (Binary::Max, f32::NEG_INFINITY),
        };
        let include = |total: &mut [f32], part: &[f32]| {
            vectors.binary(op, InOut::in_place(total), Operand::Each(part));
        };
        run.fill(&self.output, Tiling::ANY.cost(count), |block, tile, spare| {
            let subtotal = &mut spare[..block.width()];
            tile.fill(identity);
            for (row, total) in block.each_row(tile) {
                for group in pieces(row * count..(row + 1) * count, GROUP_ROWS) {
                    subtotal.fill(identity);
                    group
                        .for_each(|row| include(subtotal, source.part(row, block.columns.clone())));
                    include(total, subtotal);
                }
            }
            if self.reduction == Reduction::Mean {
                vectors.binary(Binary::Div, InOut::in_place(tile), Operand::Scalar(count as f32));
            }
        })
    }
}

/// Finds the indices of each row's largest values.
pub(crate) struct TopK {
    pub source: Port,
    pub output: Output,
}

impl Step for TopK {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (vectors, source) = (run.context.tier.vectors, run.context.matrix(self.source));
        let (len, count) = (source.columns, run.context.matrix(self.output.port).columns);
        if count > len || u32::try_from(len).is_err() {
            return Err(Error::invalid_input(format!("cannot choose {count} of {len} values")));
        }
        let tiling = Tiling::WHOLE_ROWS.cost(len).spare(if count > 1 { len } else { 0 });
        run.fill(&self.output, tiling, |block, tile, spare| {
            for (row, best) in block.each_row(bytemuck::cast_slice_mut::<_, u32>(tile)) {
                let values = source.row(row);
                if let [best] = best {
                    let largest = vectors.max(values);
                    let is_largest = |&value: &f32| value == largest || value.is_nan();
                    *best = values.iter().position(is_largest).unwrap_or(0) as u32;
                } else {
                    select(values, bytemuck::cast_slice_mut(&mut spare[..len]), best);
                }
            }
        })
    }
}

fn select(values: &[f32], indices: &mut [u32], best: &mut [u32]) {
    let largest_first = |first: &u32, second: &u32| -> Ordering {
        let (a, b) = (values[*first as usize], values[*second as usize]);
        b.partial_cmp(&a).unwrap_or(b.is_nan().cmp(&a.is_nan())).then(first.cmp(second))
    };
    indices.iter_mut().enumerate().for_each(|(number, index)| *index = number as u32);
    indices.select_nth_unstable_by(best.len() - 1, largest_first);
    best.copy_from_slice(&indices[..best.len()]);
    best.sort_unstable_by(largest_first);
}
