//! Operations that read a whole axis.

use super::Node;
use super::builder::{Builder, mistake, require};
use crate::element::Kind;
use crate::ir::{Id, Norm, Op, Reduction};
use crate::layout::View;
use crate::{Result, Size};

/// Adding rows narrower than this wastes most of a vector, so the axis is moved last instead.
const LEAST_WIDTH: usize = 16;

/// # Reductions and norms
impl Node<'_> {
    /// The sum along an axis, which is dropped.
    #[track_caller]
    pub fn sum(self, axis: isize) -> Self {
        self.derive("sum", |builder, id| builder.reduce(id, axis, Reduction::Sum))
    }

    /// The mean along an axis, which is dropped. The mean of nothing is NaN.
    #[track_caller]
    pub fn mean(self, axis: isize) -> Self {
        self.derive("mean", |builder, id| builder.reduce(id, axis, Reduction::Mean))
    }

    /// The largest value along an axis, which is dropped: NaN if there is one, and -∞ if the axis is
    /// empty.
    #[track_caller]
    pub fn max(self, axis: isize) -> Self {
        self.derive("max", |builder, id| builder.reduce(id, axis, Reduction::Max))
    }

    /// The smallest value along an axis, which is dropped: NaN if there is one, and ∞ if the axis is
    /// empty.
    #[track_caller]
    pub fn min(self, axis: isize) -> Self {
        self.with_float_axis("min", axis).neg().max(axis).neg()
    }

    /// The sum of each value and all those before it along an axis.
    #[doc(alias("cumsum", "prefix sum", "scan"))]
    #[track_caller]
    pub fn cumulative_sum(self, axis: isize) -> Self {
        self.derive("cumulative_sum", |builder, id| builder.along(id, axis, Op::CumulativeSum))
    }

    /// The `u32` index of the largest value along an axis, which is dropped. NaN counts as the
    /// largest, and the first of equals wins. An empty axis is an error.
    #[track_caller]
    pub fn argmax(self, axis: isize) -> Self {
        self.derive("argmax", |builder, id| {
            let id = builder.move_last(id, builder.axis(id, axis)?)?;
            let shape = builder[id].shape[..builder[id].last_axis()].to_vec();
            let indices = builder.top_k(id, 1)?;
            builder.view(indices, View::Reshape, shape)
        })
    }

    /// The `count` largest values along the last axis, largest first, and their `u32` indices. The
    /// order is that of [`argmax`](Self::argmax).
    #[track_caller]
    pub fn top_k(self, count: usize) -> (Self, Self) {
        let indices = self.derive("top_k", |builder, id| builder.top_k(id, count));
        let values = self.derive("top_k", |builder, id| {
            let (rows, shape) = (builder.float_rows(id)?, builder[indices.id].shape.clone());
            builder.push(Op::Pick, &[rows, indices.id], shape, Kind::F32)
        });
        (values, indices)
    }

    /// The values along the last axis, largest first, and their `u32` indices. The order is that of
    /// [`argmax`](Self::argmax).
    #[doc(alias("argsort"))]
    #[track_caller]
    pub fn sort_descending(self) -> (Self, Self) {
        let indices = self.derive("sort_descending", Builder::sort);
        (self.pick(indices), indices)
    }

    /// The same, smallest first. NaN still comes first, and equals keep their order.
    #[doc(alias("argsort"))]
    #[track_caller]
    pub fn sort_ascending(self) -> (Self, Self) {
        let negated = self.with_float_axis("sort_ascending", -1).neg();
        let indices = negated.derive("sort_ascending", Builder::sort);
        (self.pick(indices), indices)
    }

    /// From each row, the values at the `u32` indices in the same row of `columns`. The two shapes
    /// differ only in their last axis. An index that is out of range fails the run.
    #[doc(alias("gather", "take_along_axis"))]
    #[track_caller]
    pub fn pick(self, columns: Self) -> Self {
        self.graph.record("pick", &[self, columns], |builder| {
            let inputs = [builder.float_rows(self.id)?, builder.indices(columns.id)?];
            let [rows, shape] = inputs.map(|id| builder[id].shape.clone());
            let last = rows.len() - 1;
            let fits = shape.len() == rows.len() && shape[..last] == rows[..last];
            require!(fits, "the shapes may differ only in their last axis");
            builder.push(Op::Pick, &inputs, shape, Kind::F32)
        })
    }

    /// `exp(x) / Σ exp(x)` along an axis. Large values do not overflow.
    #[track_caller]
    pub fn softmax(self, axis: isize) -> Self {
        self.derive("softmax", |builder, id| builder.along(id, axis, Op::Softmax))
    }

    /// `x / sqrt(mean(x²) + epsilon)` along the last axis. Multiply by the gain afterwards.
    #[track_caller]
    pub fn rms_norm(self, epsilon: f32) -> Self {
        self.norm("rms_norm", Norm { centred: false, epsilon })
    }

    /// `(x - mean(x)) / sqrt(variance(x) + epsilon)` along the last axis. Multiply by the gain and
    /// add the bias afterwards.
    #[track_caller]
    pub fn layer_norm(self, epsilon: f32) -> Self {
        self.norm("layer_norm", Norm { centred: true, epsilon })
    }

    /// `x / max(‖x‖, epsilon)` along the last axis.
    #[doc(alias("normalize"))]
    #[track_caller]
    pub fn l2_norm(self, epsilon: f32) -> Self {
        let mut shape = self.with_float_axis("l2_norm", -1).shape();
        shape.last_mut().into_iter().for_each(|size| *size = 1.into());
        self / self.sqr().sum(-1).sqrt().maximum(epsilon).reshape(shape)
    }

    /// A [layer norm](Self::layer_norm) of each group of channels, over all their places. This node
    /// is (batch, …, channels), and only the batch may be a `Dim`. Multiply by the gain and add the
    /// bias afterwards.
    #[doc(alias("instance_norm"))]
    #[track_caller]
    pub fn group_norm(self, groups: usize, epsilon: f32) -> Self {
        let (mut places, mut channels) = (1, 1);
        let x = self.derive("group_norm", |builder, id| {
            builder.expect(id, Kind::F32)?;
            let sizes = builder[id]
                .shape
                .iter()
                .skip(1)
                .map(|size| size.fixed())
                .collect::<Option<Vec<_>>>();
            let Some((&all, others)) = sizes.as_deref().and_then(<[_]>::split_last) else {
                return Err(mistake("it must be (batch, …, channels), with no Dim but the batch"));
            };
            require!(
                groups > 0 && all.is_multiple_of(groups),
                "{groups} groups do not divide {all} channels"
            );
            (places, channels) = (others.iter().product(), all / groups);
            Ok(id)
        });
        let batch = x.size(0);
        let grouped = x.reshape((batch, places, groups, channels)).transpose(1, 2);
        let normed = grouped.reshape((batch, groups, places * channels)).layer_norm(epsilon);
        normed.reshape((batch, groups, places, channels)).transpose(1, 2).reshape(x.shape())
    }

    /// Checks the operand of an operation that is written with others, so that a mistake names the
    /// one that was called.
    #[track_caller]
    fn with_float_axis(self, name: &'static str, axis: isize) -> Self {
        self.derive(name, |builder, id| {
            builder.expect(id, Kind::F32)?;
            builder.axis(id, axis).map(|_| id)
        })
    }

    #[track_caller]
    fn norm(self, name: &'static str, norm: Norm) -> Self {
        self.derive(name, |builder, id| {
            require!(norm.epsilon >= 0.0, "epsilon is {}, and must be 0 or more", norm.epsilon);
            builder.along_rows(id, Op::Norm(norm))
        })
    }
}

impl Builder {
    fn along(&mut self, id: Id, axis: isize, op: Op) -> Result<Id> {
        let (axis, last) = (self.axis(id, axis)?, self[id].last_axis());
        let id = self.transpose(id, axis, last)?;
        let id = self.along_rows(id, op)?;
        self.transpose(id, axis, last)
    }

    fn sort(&mut self, id: Id) -> Result<Id> {
        let rows = self.float_rows(id)?;
        self.push(Op::TopK, &[rows], self[rows].shape.clone(), Kind::U32)
    }

    fn along_rows(&mut self, id: Id, op: Op) -> Result<Id> {
        let rows = self.float_rows(id)?;
        self.push_like(op, &[rows])
    }

    fn move_last(&mut self, id: Id, axis: usize) -> Result<Id> {
        let others = (0..self[id].shape.len()).filter(|&other| other != axis);
        self.permute(id, others.chain([axis]).collect())
    }

    fn reduce(&mut self, id: Id, axis: isize, reduction: Reduction) -> Result<Id> {
        self.expect(id, Kind::F32)?;
        let axis = self.axis(id, axis)?;
        let mut shape = self[id].shape.clone();
        shape.remove(axis);
        let width: Option<usize> = shape[axis..].iter().map(|size| size.fixed()).product();
        let (id, axis) = if width.is_some_and(|width| width < LEAST_WIDTH) {
            let id = self.move_last(id, axis)?;
            (self.float_rows(id)?, shape.len())
        } else {
            (self.dense_from(id, axis + 1)?, axis)
        };
        self.push(Op::Reduce { reduction, axis }, &[id], shape, Kind::F32)
    }

    pub(super) fn top_k(&mut self, id: Id, count: usize) -> Result<Id> {
        let rows = self.float_rows(id)?;
        let mut shape = self[rows].shape.clone();
        let size = std::mem::replace(&mut shape[self[rows].last_axis()], Size::Fixed(count));
        require!(size.fixed().is_none_or(|size| count <= size), "the axis is shorter than {count}");
        self.push(Op::TopK, &[rows], shape, Kind::U32)
    }
}
