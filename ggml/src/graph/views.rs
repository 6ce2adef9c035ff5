//! Operations that only rearrange elements.

use std::ops::{Bound, Range, RangeBounds};

use super::builder::{Builder, mistake, require};
use super::{Graph, Node};
use crate::ir::{Id, Op};
use crate::layout::View;
use crate::memory::fits;
use crate::tensor::Storage;
use crate::{Dim, IntoShape, Result, Size};

/// # Rearranging
///
/// Reshapes, permutations and slices are views. They copy nothing, unless their strides do not suit
/// the operation that reads them.
impl<'g> Node<'g> {
    /// The same elements in another shape, which may not split, merge or move a [`Dim`].
    #[track_caller]
    pub fn reshape(self, shape: impl IntoShape) -> Self {
        let shape = shape.into_sizes();
        self.derive("reshape", |builder, id| {
            builder.probe(&shape)?;
            let (old, new) = (stretches(&builder[id].shape), stretches(&shape));
            let rule = match old.len().max(new.len()) {
                1 => "the numbers of elements differ",
                _ => "each Dim must stay whole, with as many elements on either side",
            };
            require!(old == new, "it cannot become {}: {rule}", builder.describe(&shape));
            builder.view(id, View::Reshape, shape)
        })
    }

    /// Swaps two axes.
    #[track_caller]
    pub fn transpose(self, first: isize, second: isize) -> Self {
        self.derive("transpose", |builder, id| {
            builder.transpose(id, builder.axis(id, first)?, builder.axis(id, second)?)
        })
    }

    /// Reorders the axes: axis `i` of the result is axis `order[i]` of this node.
    #[track_caller]
    pub fn permute(self, order: &[usize]) -> Self {
        self.derive("permute", |builder, id| {
            let rank = builder[id].shape.len();
            let is_complete = order.len() == rank && (0..rank).all(|axis| order.contains(&axis));
            require!(is_complete, "{order:?} does not name each axis once");
            builder.permute(id, order.to_vec())
        })
    }

    /// Part of an axis whose size is fixed. To pick from a [`Dim`], use [`rows`](Self::rows).
    #[track_caller]
    pub fn slice(self, axis: isize, range: impl RangeBounds<usize>) -> Self {
        let (start, end) = (range.start_bound().cloned(), range.end_bound().cloned());
        self.derive("slice", |builder, id| {
            let axis = builder.axis(id, axis)?;
            let size =
                builder[id].shape[axis].fixed().ok_or_else(|| mistake("a Dim cannot be sliced"))?;
            let start = match start {
                Bound::Included(start) => start,
                Bound::Excluded(before) => before.saturating_add(1),
                Bound::Unbounded => 0,
            };
            let end = match end {
                Bound::Included(last) => last.saturating_add(1),
                Bound::Excluded(end) => end,
                Bound::Unbounded => size,
            };
            require!(start <= end && end <= size, "{start}..{end} is not within 0..{size}");
            builder.slice(id, axis, start..end)
        })
    }

    /// Repeats the axes that are absent or of size 1, as an [`Operand`](crate::Operand)'s are.
    #[doc(alias("expand", "repeat"))]
    #[track_caller]
    pub fn broadcast_to(self, shape: impl IntoShape) -> Self {
        let shape = shape.into_sizes();
        self.derive("broadcast_to", |builder, id| {
            builder.probe(&shape)?;
            let fits = builder.broadcast(&shape, &builder[id].shape)? == shape;
            require!(fits, "it cannot become {}", builder.describe(&shape));
            builder.view(id, View::Broadcast, shape)
        })
    }

    /// Picks along the first axis, which the axes of `indices` replace. An index that is out of
    /// range fails the run.
    ///
    /// ```
    /// # use siskin_ggml::{Context, Graph};
    /// # let context = Context::new()?;
    /// let table = context.tensor([3, 2], &[0.0f32, 0.5, 1.0, 1.5, 2.0, 2.5])?;
    /// let graph = Graph::new(&context);
    /// let ids = graph.input::<u32>("ids", graph.dim("tokens"));
    /// graph.output("embedded", graph.constant(&table).rows(ids));
    ///
    /// let mut plan = graph.plan()?;
    /// plan.set("ids", &[2u32, 0])?;
    /// plan.run()?;
    /// assert_eq!(plan.get::<f32>("embedded")?, [2.0, 2.5, 0.0, 0.5]);
    /// # Ok::<(), siskin_ggml::Error>(())
    /// ```
    #[doc(alias("get_rows", "gather", "embedding"))]
    #[track_caller]
    pub fn rows(self, indices: Node<'g>) -> Self {
        self.graph.record("rows", &[self, indices], |builder| {
            let indices = builder.indices(indices.id)?;
            let source = &builder[self.id];
            require!(!source.shape.is_empty(), "a scalar has no rows");
            let shape = [&builder[indices].shape, &source.shape[1..]].concat();
            let kind = source.kind;
            if let Op::Constant(tensor) = &source.op
                && source.shape.len() == 2
                && !matches!(tensor.storage(), Storage::Plain(_))
            {
                return builder.push(Op::LookUp(tensor.clone()), &[indices], shape, kind);
            }
            let source = builder.dense_from(self.id, 1)?;
            builder.push(Op::Gather, &[source, indices], shape, kind)
        })
    }

    /// This node with `rows` in place of those that [`rows(indices)`](Self::rows) would pick. Of
    /// equal indices, the last wins. An index that is out of range fails the run.
    #[doc(alias("scatter", "index_copy"))]
    #[track_caller]
    pub fn set_rows(self, indices: Node<'g>, rows: Node<'g>) -> Self {
        self.graph.record("set_rows", &[self, indices, rows], |builder| {
            let (indices, source) = (builder.indices(indices.id)?, &builder[self.id]);
            require!(!source.shape.is_empty(), "a scalar has no rows");
            let (shape, kind) = (source.shape.clone(), source.kind);
            let picked = [&builder[indices].shape, &shape[1..]].concat();
            require!(
                builder[rows.id].shape == picked,
                "the rows must be {}",
                builder.describe(&picked)
            );
            builder.expect(rows.id, kind)?;
            let rows = builder.dense_from(rows.id, builder[indices].shape.len())?;
            let inputs = [builder.dense_from(self.id, 1)?, indices, rows];
            builder.push(Op::Scatter, &inputs, shape, kind)
        })
    }
}

impl Graph {
    /// Joins nodes along an axis whose size is fixed. Their other axes must be the same.
    #[track_caller]
    pub fn concat(&self, parts: &[Node<'_>], axis: isize) -> Node<'_> {
        self.record("concat", parts, |builder| {
            let first = parts.first().ok_or_else(|| mistake("there is nothing to join"))?.id;
            builder.concat(
                &Vec::from_iter(parts.iter().map(|part| part.id)),
                builder.axis(first, axis)?,
            )
        })
    }
}

impl Builder {
    pub(super) fn concat(&mut self, parts: &[Id], axis: usize) -> Result<Id> {
        let (mut shape, kind) = (self[parts[0]].shape.clone(), self[parts[0]].kind);
        let (mut total, mut inputs) = (0usize, Vec::new());
        for &part in parts {
            self.expect(part, kind)?;
            let own = &self[part].shape;
            let agrees = |index| index == axis || own[index] == shape[index];
            require!(
                own.len() == shape.len() && (0..own.len()).all(agrees),
                "the other axes differ"
            );
            let size = own[axis].fixed().ok_or_else(|| mistake("a Dim cannot be joined"))?;
            total = fits(total.checked_add(size))?;
            inputs.push(self.dense_from(part, axis)?);
        }
        shape[axis] = Size::Fixed(total);
        self.push(Op::Concat { axis }, &inputs, shape, kind)
    }

    pub(super) fn slice(&mut self, id: Id, axis: usize, range: Range<usize>) -> Result<Id> {
        let mut shape = self[id].shape.clone();
        shape[axis] = range.len().into();
        self.view(id, View::Slice { axis, start: range.start }, shape)
    }

    pub(super) fn transpose(&mut self, id: Id, first: usize, second: usize) -> Result<Id> {
        let mut order: Vec<_> = (0..self[id].shape.len()).collect();
        order.swap(first, second);
        self.permute(id, order)
    }

    pub(super) fn permute(&mut self, id: Id, order: Vec<usize>) -> Result<Id> {
        if order.is_sorted() {
            return Ok(id);
        }
        let shape = order.iter().map(|&axis| self[id].shape[axis]).collect();
        self.view(id, View::Permute(order), shape)
    }
}

/// What a reshape must keep: the number of elements before the first `Dim`, and after each.
fn stretches(shape: &[Size]) -> Vec<(Option<Dim>, usize)> {
    let (mut stretches, mut current) = (Vec::new(), (None, 1));
    for &size in shape {
        match size {
            Size::Fixed(size) => current.1 *= size,
            Size::Variable(dim) => stretches.push(std::mem::replace(&mut current, (Some(dim), 1))),
        }
    }
    stretches.push(current);
    stretches
}
