//! Values as the matrices that kernels take.

use std::sync::Arc;

use siskin_kernels_vulkan::{Buffer, Matrix};

use super::{Lowered, Lowering};
use crate::ir::{Id, Op};
use crate::layout::{Axis, Layout, View};

impl Lowering<'_> {
    /// A value with its last axis as columns.
    pub(super) fn rows(&mut self, id: Id) -> Lowered<Matrix> {
        self.matrix(id, self.program.values[id].last_axis())
    }

    /// A value with a row for each element.
    pub(super) fn column(&mut self, id: Id) -> Lowered<Matrix> {
        self.matrix(id, self.program.values[id].shape.len())
    }

    /// A value whose axes from `split` on are columns.
    pub(super) fn matrix(&mut self, id: Id, split: usize) -> Lowered<Matrix> {
        let (buffer, layout) = self.locate(id)?;
        let is_walkable = layout.runs(0..split).len() <= 2 && layout.stride_from(split).is_some();
        let (buffer, layout) =
            if is_walkable { (buffer, layout) } else { self.compact(&buffer, &layout)? };
        Ok(Matrix {
            columns: layout.axes[split..].iter().map(|axis| axis.size).product(),
            column_stride: layout.stride_from(split).expect("one stride walks the columns"),
            ..rows_of(&buffer, &layout, split)
        })
    }

    /// An operand of `matmul`, with a row for each batch of the product and an element for each of
    /// its own rows.
    pub(super) fn batches(&mut self, id: Id, product: Id) -> Lowered<Matrix> {
        let (buffer, layout) = self.locate(id)?;
        let mut broadcast = self.program.layout(product, self.dims)?;
        let split = broadcast.axes.len() - 2;
        broadcast.axes[split..].copy_from_slice(&layout.axes[layout.axes.len() - 2..]);
        let layout = layout.view(&View::Broadcast, broadcast).expect("only a reshape can fail");
        let (buffer, layout) = if layout.runs(0..split).len() <= 2 {
            (buffer, layout)
        } else {
            self.compact(&buffer, &layout)?
        };
        let (rows, columns) = (layout.axes[split], layout.axes[split + 1]);
        Ok(Matrix {
            columns: rows.size,
            column_stride: rows.stride,
            element_len: columns.size,
            ..rows_of(&buffer, &layout, split)
        })
    }

    /// A value's buffer, and its layout from the start of that.
    fn locate(&self, id: Id) -> Lowered<(Arc<Buffer>, Layout)> {
        let root = self.program.values[id].root;
        let (buffer, start) = match self.program.values[root].op {
            Op::Input => {
                let index = self.program.inputs.iter().position(|input| input.1 == root);
                (self.buffers.inputs, index.map(|index| self.exchange.inputs[index].start))
            }
            Op::Constant(_) => {
                (&self.resources.constants, self.resources.starts.get(&root).copied())
            }
            _ => (self.buffers.arena, self.arena.offset(root).map(|bytes| bytes / 4)),
        };
        let mut layout = self.program.layout(id, self.dims)?;
        layout.offset += start.expect("every value that a step touches has memory");
        Ok((Arc::clone(buffer), layout))
    }

    /// Copies a view that has too many strides for a matrix into scratch, in order.
    fn compact(&mut self, buffer: &Arc<Buffer>, layout: &Layout) -> Lowered<(Arc<Buffer>, Layout)> {
        let span = layout.span().unwrap_or_default();
        let runs = layout.runs(0..layout.axes.len());
        let axes: Vec<_> = runs.iter().map(|run| [run.size, run.stride]).collect();
        let copy = self.recorder.scratch(1, layout.len());
        self.recorder.compact(&Matrix::dense(buffer, span.start, 1, span.len()), &axes, &copy)?;
        let shape: Vec<_> = layout.axes.iter().map(|axis| axis.size.into()).collect();
        Ok((copy.buffer, Layout { offset: copy.start, ..Layout::dense(&shape, &[])? }))
    }
}

/// One column of the axes before `split`, which two strides can walk.
fn rows_of(buffer: &Arc<Buffer>, layout: &Layout, split: usize) -> Matrix {
    let rows = layout.axes[..split].iter().map(|axis| axis.size).product();
    let (row_stride, inner_rows, outer_stride) = match *layout.runs(0..split) {
        [Axis { stride, size }, outer] => (stride, size, outer.stride),
        [run] => (run.stride, 0, 0),
        _ => (0, 0, 0),
    };
    Matrix { row_stride, inner_rows, outer_stride, ..Matrix::dense(buffer, layout.offset, rows, 1) }
}
