//! How a step sees a value: as rows and columns, wherever the plan has put it.

#![allow(unsafe_code)]

use std::ops::Range;

use siskin_kernels::Rows;

use crate::layout::{Axis, Layout};
use crate::memory::Memory;

/// A rectangle of a matrix. A *tile* is a copy of one, row after row with no gaps.
#[derive(Clone)]
pub(crate) struct Block {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Block {
    #[inline]
    pub fn row(row: usize, columns: Range<usize>) -> Self {
        Self { rows: row..row + 1, columns }
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.columns.end - self.columns.start
    }

    #[inline]
    pub fn len(&self) -> usize {
        (self.rows.end - self.rows.start) * self.width()
    }

    /// Pairs each row's number with its part of a tile.
    #[inline]
    pub fn each_row<'a, T>(
        &self,
        tile: &'a mut [T],
    ) -> impl Iterator<Item = (usize, &'a mut [T])> + use<'a, T> {
        self.rows.clone().zip(tile.chunks_mut(self.width()))
    }
}

/// A value whose outer axes count rows, and whose inner axes count columns.
///
/// Reading is safe because the planner lets a step write only what no other step still needs, and
/// because a step that overwrites an input reads each block of it before it writes that block.
/// [`ArenaLayout`](crate::ir::ArenaLayout) checks the first in debug builds.
pub(crate) struct Matrix {
    start: *mut f32,
    pub rows: usize,
    pub columns: usize,
    /// The distance between columns: 0 where they are broadcast.
    pub step: usize,
    /// The innermost run of evenly spaced rows, which is usually all of them.
    run: Axis,
    outer: Box<[Axis]>,
}

// SAFETY: it points to plain floats, which the plan that holds it owns.
unsafe impl Send for Matrix {}
// SAFETY: a shared reference can write only through unsafe code, which rules out races.
unsafe impl Sync for Matrix {}

impl Matrix {
    /// The value that starts `offset` bytes into `memory`. Its axes from `split` on are columns.
    ///
    /// # Safety
    /// It may be used only while `memory` lives and nothing borrows that mutably.
    pub unsafe fn new(memory: &Memory, offset: usize, layout: &Layout, split: usize) -> Self {
        let count = |axes: &[Axis]| axes.iter().map(|axis| axis.size).product();
        let (rows, columns) = (count(&layout.axes[..split]), count(&layout.axes[split..]));
        let mut start = memory.start().cast::<f32>();
        if rows > 0 && columns > 0 {
            let first = offset / 4 + layout.offset;
            let reach: usize = layout.axes.iter().map(|axis| (axis.size - 1) * axis.stride).sum();
            assert!(first + reach < memory.len() / 4, "a value lies outside its buffer");
            start = start.wrapping_add(first);
        }
        let step = layout.stride_from(split).expect("columns are evenly spaced");
        let mut runs = layout.runs(0..split).into_iter().filter(|_| rows > 0 && columns > 0);
        let run = runs.next().unwrap_or(Axis { size: rows, stride: columns });
        Self { start, rows, columns, step, run, outer: runs.collect() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    /// One row, whose columns must be contiguous.
    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        self.part(row, 0..self.columns)
    }

    /// The only row, as indices.
    #[inline]
    pub fn indices(&self) -> &[u32] {
        bytemuck::cast_slice(self.row(0))
    }

    /// Part of a row, whose columns must be contiguous.
    #[inline]
    pub fn part(&self, row: usize, columns: Range<usize>) -> &[f32] {
        assert!(self.step == 1 && columns.start <= columns.end && columns.end <= self.columns);
        // SAFETY: the row and the columns are in bounds, and `new` checked the whole value.
        unsafe { std::slice::from_raw_parts(self.row_start(row).add(columns.start), columns.len()) }
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f32 {
        assert!(column < self.columns);
        // SAFETY: as in `part`.
        unsafe { *self.row_start(row).add(column * self.step) }
    }

    /// A block as a slice, if it is contiguous in memory.
    #[inline]
    pub fn as_tile(&self, block: &Block) -> Option<&[f32]> {
        // SAFETY: `tile_start` checks that the block is in bounds and has no gaps.
        self.tile_start(block)
            .map(|start| unsafe { std::slice::from_raw_parts(start, block.len()) })
    }

    /// Some whole rows, if they are evenly spaced. They must be contiguous, and there must be some.
    #[inline]
    pub fn as_rows(&self, rows: Range<usize>) -> Option<Rows<'_>> {
        assert!(self.step == 1 && rows.start < rows.end && rows.end <= self.rows);
        self.is_one_run(&rows).then(|| {
            let len = (rows.len() - 1) * self.run.stride + self.columns;
            // SAFETY: it reaches from the start of one row to the end of a later one.
            let values = unsafe { std::slice::from_raw_parts(self.row_start(rows.start), len) };
            Rows::new(values, rows.len(), self.columns, self.run.stride)
        })
    }

    /// Copies a block to a tile.
    pub fn read(&self, block: &Block, tile: &mut [f32]) {
        if let Some(values) = self.as_tile(block) {
            return tile.copy_from_slice(values);
        }
        let first = block.columns.start;
        for (row, tile) in block.each_row(tile) {
            match self.step {
                0 => tile.fill(self.get(row, first)),
                1 => tile.copy_from_slice(self.part(row, block.columns.clone())),
                step => {
                    assert!(block.columns.end <= self.columns);
                    let start = self.row_start(row);
                    for (column, value) in block.columns.clone().zip(tile) {
                        // SAFETY: as in `part`.
                        *value = unsafe { *start.add(column * step) };
                    }
                }
            }
        }
    }

    /// Copies a tile to a block.
    ///
    /// # Safety
    /// This must be a step's output, and no other task may use the block meanwhile.
    #[inline]
    pub unsafe fn write(&self, block: &Block, tile: &[f32]) {
        assert_eq!(tile.len(), block.len());
        if let Some(start) = self.tile_start(block) {
            // SAFETY: the block is in bounds, has no gaps, and is the caller's alone.
            return unsafe { start.copy_from(tile.as_ptr(), tile.len()) };
        }
        assert!(self.step == 1);
        for (row, values) in block.rows.clone().zip(tile.chunks(block.width())) {
            let start = self.row_start(row).wrapping_add(block.columns.start);
            // SAFETY: `tile_start` checked the columns and `row_start` the row.
            unsafe { start.copy_from(values.as_ptr(), values.len()) };
        }
    }

    #[inline]
    fn tile_start(&self, block: &Block) -> Option<*mut f32> {
        let Block { rows, columns } = block;
        assert!(rows.start < rows.end && rows.end <= self.rows);
        assert!(columns.start < columns.end && columns.end <= self.columns);
        let has_no_gaps =
            rows.len() == 1 || self.run.stride == block.width() && self.is_one_run(rows);
        (self.step == 1 && has_no_gaps)
            .then(|| self.row_start(rows.start).wrapping_add(columns.start))
    }

    #[inline]
    fn is_one_run(&self, rows: &Range<usize>) -> bool {
        rows.end <= self.run.size || rows.start / self.run.size == (rows.end - 1) / self.run.size
    }

    #[inline]
    fn row_start(&self, row: usize) -> *mut f32 {
        let offset = if row < self.run.size { row * self.run.stride } else { self.far_offset(row) };
        self.start.wrapping_add(offset)
    }

    fn far_offset(&self, mut row: usize) -> usize {
        assert!(row < self.rows);
        let mut offset = 0;
        for axis in [&self.run].into_iter().chain(&self.outer) {
            offset += row % axis.size * axis.stride;
            row /= axis.size;
        }
        offset
    }
}
