//! Filling an output block by block, which is how most steps share their work.

#![allow(unsafe_code)]

use super::{Block, Output, Port, StepRunner};
use crate::Result;
use crate::cpu::threads::Grain;

/// The usual size of a block: with its operands, it stays in the first-level cache.
pub(super) const BLOCK_LEN: usize = 2048;
/// Blocks are no narrower than this, however much each value costs.
const LEAST_WIDTH: usize = 256;

/// The shapes of block that a step can work on, and what each value costs.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    /// The widest block, or `None` for whole rows.
    width: Option<usize>,
    cost: usize,
    spare: usize,
}

impl Tiling {
    pub const WHOLE_ROWS: Self = Self { width: None, cost: 1, spare: 0 };
    pub const ANY: Self = Self { width: Some(BLOCK_LEN), ..Self::WHOLE_ROWS };
    /// For transposing: so few columns that their cache lines are still cached for the next row.
    pub const NARROW: Self = Self { width: Some(8), ..Self::WHOLE_ROWS };

    /// The number of values that are read to make one.
    pub fn cost(self, cost: usize) -> Self {
        Self { cost: cost.max(1), ..self }
    }

    /// The least length of the spare tile.
    pub fn spare(self, spare: usize) -> Self {
        Self { spare, ..self }
    }
}

impl StepRunner<'_> {
    /// Has `compute` fill a tile for each block, with the help of a spare tile, and applies the
    /// output's chain.
    #[inline]
    pub(super) fn fill(
        &mut self,
        output: &Output,
        tiling: Tiling,
        compute: impl Fn(&Block, &mut [f32], &mut [f32]) + Sync,
    ) -> Result<()> {
        let context = self.context;
        self.fill_port(output.port, tiling, &|block, tile, spare| {
            compute(block, tile, spare);
            output.chain.apply(context, block, tile, spare);
        })
    }

    /// Like [`fill`](Self::fill), with no chain.
    #[allow(clippy::type_complexity)]
    pub(super) fn fill_port(
        &mut self,
        port: Port,
        tiling: Tiling,
        compute: &(dyn Fn(&Block, &mut [f32], &mut [f32]) + Sync),
    ) -> Result<()> {
        let out = self.context.matrix(port);
        if out.is_empty() {
            return Ok(());
        }
        let len = BLOCK_LEN / tiling.cost;
        let width = tiling
            .width
            .map_or(out.columns, |most| most.min(len.max(LEAST_WIDTH)).min(out.columns));
        let height = (len / width).clamp(1, out.rows);
        let across = out.columns.div_ceil(width);
        let count = across * out.rows.div_ceil(height);

        let len = width * height;
        let grain = Grain::for_cost(len.saturating_mul(tiling.cost));
        self.pool.parallel_for(
            count,
            grain,
            [len, len.max(tiling.spare)],
            |blocks, [tile, spare], _| {
                for index in blocks {
                    let (row, column) = (index / across * height, index % across * width);
                    let rows = row..out.rows.min(row + height);
                    let block = Block { rows, columns: column..out.columns.min(column + width) };
                    let tile = &mut tile[..block.len()];
                    compute(&block, tile, spare);
                    // SAFETY: each index is a different block.
                    unsafe { out.write(&block, tile) };
                }
            },
        )
    }
}
