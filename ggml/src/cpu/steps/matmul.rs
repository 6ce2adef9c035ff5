//! GEMM of two values that are both computed, so that neither is packed in advance.
//!
//! The left side is prepared once. A thread packs a few panels of the right side into its own
//! scratch, and multiplies them by one batch of rows after another while they stay in its cache.

#![allow(unsafe_code)]

use std::ops::Range;

use siskin_kernels::{Format, InputForm, Inputs, Operand, PANEL_ROWS, Panels, Rows};

use super::fill::Tiling;
use super::linear::drop_padding;
use super::schedule::linear::{PANEL_GROUP, batch_len, common_multiple};
use super::{Block, Matrix, Output, Port, Step, StepContext, StepRunner, pieces};
use crate::cpu::threads::Grain;
use crate::memory::{LINE, fits, product};
use crate::{Result, Size};

/// The number of columns that a thread packs at once.
const WIDTH: usize = PANEL_GROUP * PANEL_ROWS;
/// The number of multiply-adds that cost as much as moving a float.
const SUMS_PER_MOVE: usize = 16;
/// A product of twice this many multiply-adds is worth a second thread: each has about 2 µs of work.
const LEAST_SHARED_SUMS: usize = 1 << 17;
/// The number of running sums in a dot product.
const DOT_LANES: usize = 256;

pub(crate) struct Matmul {
    pub left: Port,
    pub right: Port,
    /// Whether the right side has a row for each column of the result.
    pub transposed: bool,
    /// The sizes of each batch axis on the left and on the right, innermost first.
    pub batches: Vec<[Size; 2]>,
    /// The number of rows in one matrix of the result.
    pub rows: Size,
    pub output: Output,
}

impl Step for Matmul {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        let (out, depth) = (context.matrix(self.output.port), context.matrix(self.left).columns);
        if out.is_empty() || depth == 0 {
            run.fill(&self.output, Tiling::ANY, |_, tile, _| tile.fill(0.0))
        } else if out.columns == 1 && self.transposed {
            self.run_dots(run)
        } else {
            self.run_panels(run)
        }
    }
}

impl Matmul {
    /// Which matrices of the left and of the right side make this one of the result.
    fn operands(&self, context: &StepContext<'_>, mut matrix: usize) -> [usize; 2] {
        let (mut operands, mut strides) = ([0; 2], [1; 2]);
        for sizes in &self.batches {
            let sizes = sizes.map(|size| size.resolve(context.dims));
            let size = sizes[0].max(sizes[1]);
            for side in 0..2 {
                operands[side] += matrix % size % sizes[side] * strides[side];
                strides[side] *= sizes[side];
            }
            matrix /= size;
        }
        operands
    }

    /// GEMV, as dot products: for one column, a panel would be nearly all padding.
    fn run_dots(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        let (left, right) = (context.matrix(self.left), context.matrix(self.right));
        let (vectors, rows) = (context.tier.vectors, self.rows.resolve(context.dims));
        let tiling = Tiling::WHOLE_ROWS.cost(left.columns).spare(DOT_LANES);
        run.fill(&self.output, tiling, |block, tile, spare| {
            let sums = &mut spare[..DOT_LANES.min(left.columns)];
            for (row, result) in block.rows.clone().zip(tile) {
                let [first, second] = self.operands(context, row / rows);
                let (first, second) = (left.row(first * rows + row % rows), right.row(second));
                sums.fill(0.0);
                for (first, second) in first.chunks(DOT_LANES).zip(second.chunks(DOT_LANES)) {
                    vectors.add_product(&mut sums[..first.len()], first, Operand::Each(second));
                }
                *result = vectors.sum(sums);
            }
        })
    }

    fn run_panels(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        let (left, out) = (context.matrix(self.left), context.matrix(self.output.port));
        // If there is one matrix on the right, those on the left are one tall matrix.
        let is_stacked = self.batches.iter().all(|[_, right]| right.resolve(context.dims) == 1);
        let rows = if is_stacked { out.rows } else { self.rows.resolve(context.dims) };
        let (depth, width) = (left.columns, WIDTH.min(out.columns.next_multiple_of(PANEL_ROWS)));
        let across = out.columns.div_ceil(width);
        // A band is the columns of one matrix that are packed at once.
        let bands = out.rows / rows * across;
        let forms = run.pool.sharing().forms(context.tier.products, Format::F32, (rows, depth));
        let shares_units = forms[0] != forms[1];
        let preferred = Prepared::new(forms[0], left, rows, 0)?;
        let core = Prepared::new(
            forms[1],
            left,
            rows,
            if shares_units { preferred.bytes.end } else { 0 },
        )?;
        run.workspace.memory.reserve(core.bytes.end)?;
        preferred.prepare(run, left)?;
        if shares_units {
            core.prepare(run, left)?;
        }

        // A task is a band by a batch, which is whole tiles of both forms.
        let tile_tokens = common_multiple(forms[0].tile_tokens, forms[1].tile_tokens);
        let batch = batch_len(rows, InputForm { tile_tokens, ..forms[0] }).min(rows);
        // With fewer bands than threads, batches are shorter, so that every thread has one.
        let most_shares = product([depth, width])?.saturating_mul(rows) / LEAST_SHARED_SUMS;
        let shares = (run.pool.sharing().threads() / bands).min(most_shares).max(1);
        let batch = batch.min(rows.div_ceil(shares).next_multiple_of(tile_tokens));
        let down = rows.div_ceil(batch);
        let grain =
            Grain::for_cost(product([depth, width])?.saturating_mul(1 + batch / SUMS_PER_MOVE));
        let lens = [depth * width, batch * width, batch * width];
        let memory = &run.workspace.memory;
        run.pool.parallel_for_roles(
            (bands * down, shares_units),
            grain,
            lens,
            |role, tasks, [panels, tile, spare], scratch| {
                let prepared = [&preferred, &core][role as usize];
                for task in tasks.clone() {
                    let (band, row) = (task / down, task % down * batch);
                    let own = row..rows.min(row + batch);
                    let (matrix, column) = (band / across, band % across * width);
                    let columns = column..out.columns.min(column + width);
                    let [first, second] = self.operands(context, matrix);
                    let padded = columns.len().next_multiple_of(PANEL_ROWS);
                    let panels = &mut panels[..padded * depth];
                    if task == tasks.start || own.start == 0 {
                        self.pack(context, second, columns.clone(), panels);
                    }

                    let weights = Panels {
                        format: Format::F32,
                        columns: depth,
                        bytes: bytemuck::cast_slice(panels),
                    };
                    let inputs = Inputs {
                        form: prepared.form,
                        tokens: own.len(),
                        bytes: memory.part(prepared.bytes_of(first, &own)),
                    };
                    let tile = &mut tile[..own.len() * padded];
                    context.tier.products.multiply(weights, inputs, tile, scratch);
                    drop_padding(tile, columns.len());

                    let block =
                        Block { rows: matrix * rows + own.start..matrix * rows + own.end, columns };
                    let tile = &mut tile[..block.len()];
                    self.output.chain.apply(context, &block, tile, spare);
                    // SAFETY: each task is a different block.
                    unsafe { out.write(&block, tile) };
                }
            },
        )
    }

    /// Packs some columns of one matrix of the right side.
    fn pack(
        &self,
        context: &StepContext<'_>,
        matrix: usize,
        columns: Range<usize>,
        panels: &mut [f32],
    ) {
        let (right, depth) = (context.matrix(self.right), context.matrix(self.left).columns);
        if self.transposed {
            let first = matrix * context.matrix(self.output.port).columns;
            let groups = pieces(first + columns.start..first + columns.end, PANEL_ROWS);
            for (rows, panel) in groups.zip(panels.chunks_mut(depth * PANEL_ROWS)) {
                let rows = right.as_rows(rows).expect("the rows of one matrix are evenly spaced");
                context.tier.products.pack_floats(rows, panel);
            }
            return;
        }
        let (lines, _) = panels.as_chunks_mut::<PANEL_ROWS>();
        for row in 0..depth {
            let (whole, rest) = right.part(matrix * depth + row, columns.clone()).as_chunks();
            for (panel, values) in whole.iter().enumerate() {
                lines[panel * depth + row] = *values;
            }
            if !rest.is_empty() {
                let line = &mut lines[whole.len() * depth + row];
                line.fill(0.0);
                line[..rest.len()].copy_from_slice(rest);
            }
        }
    }
}

/// Where the left matrices lie in the workspace, prepared in one form.
struct Prepared {
    form: InputForm,
    rows: usize,
    depth: usize,
    bytes: Range<usize>,
    matrix_bytes: usize,
}

impl Prepared {
    fn new(form: InputForm, left: &Matrix, rows: usize, start: usize) -> Result<Self> {
        let matrix_bytes = fits(form.bytes(rows, left.columns))?.next_multiple_of(LINE);
        let bytes = start..fits(product([left.rows / rows, matrix_bytes])?.checked_add(start))?;
        Ok(Self { form, rows, depth: left.columns, bytes, matrix_bytes })
    }

    fn bytes_of(&self, matrix: usize, rows: &Range<usize>) -> Range<usize> {
        let before = |row| self.form.bytes(row, self.depth).expect("the whole matrix has a size");
        let start = self.bytes.start + matrix * self.matrix_bytes;
        start + before(rows.start)..start + before(rows.end)
    }

    fn prepare(&self, run: &mut StepRunner<'_>, left: &Matrix) -> Result<()> {
        let (products, matrices) =
            (run.context.tier.products, self.bytes.len() / self.matrix_bytes);
        let memory = &run.workspace.memory;
        let strip = self.form.tile_tokens.min(self.rows);
        let (down, len) = (self.rows.div_ceil(strip), strip * self.depth);
        run.pool.parallel_for(matrices * down, Grain::for_cost(len), [len], |strips, [tile], _| {
            for index in strips {
                let (matrix, row) = (index / down, index % down * strip);
                let own = row..self.rows.min(row + strip);
                let rows = matrix * self.rows + own.start..matrix * self.rows + own.end;
                let rows = left.as_rows(rows.clone()).unwrap_or_else(|| {
                    let block = Block { rows, columns: 0..self.depth };
                    left.read(&block, &mut tile[..block.len()]);
                    Rows::new(tile, own.len(), self.depth, self.depth)
                });
                // SAFETY: each strip has different rows.
                products.prepare(self.form, rows, unsafe {
                    memory.part_mut(self.bytes_of(matrix, &own))
                });
            }
        })
    }
}
