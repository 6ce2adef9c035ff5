//! Convolution and pooling.

use super::builder::{Builder, require};
use super::window::WindowAxis;
use super::{Node, Window};
use crate::ir::{Id, SlidingMode, Taps, Weights};
use crate::layout::View;
use crate::memory::{product, zeros};
use crate::{Context, Result, Size, Tensor};

/// # Convolution and pooling
///
/// Channels come last: a node is (…, length, channels) or (…, height, width, channels). Only the
/// axes before those may be a [`Dim`](crate::Dim). Weights are as PyTorch and GGUF store them, and
/// are rearranged once, as f32.
impl Node<'_> {
    /// A convolution, with weights of shape (outputs, channels / groups, the window's size). Add a
    /// bias afterwards.
    ///
    /// ```
    /// # use siskin_ggml::{Context, Graph, Window};
    /// # let context = Context::new()?;
    /// # let graph = Graph::new(&context);
    /// let difference = context.tensor([1, 1, 2], &[-1.0f32, 1.0])?;
    /// let x = graph.input::<f32>("x", (4, 1));
    /// graph.output("y", x.conv(&difference, &Window::new([2])));
    ///
    /// let mut plan = graph.plan()?;
    /// plan.set("x", &[1.0f32, 4.0, 9.0, 16.0])?;
    /// plan.run()?;
    /// assert_eq!(plan.get::<f32>("y")?, [3.0, 5.0, 7.0]);
    /// # Ok::<(), siskin_ggml::Error>(())
    /// ```
    #[doc(alias("conv1d", "conv2d", "conv_1d", "conv_2d", "depthwise"))]
    #[track_caller]
    pub fn conv(self, weights: &Tensor, window: &Window) -> Self {
        self.graph.record("conv", &[self, self.graph.constant(weights)], |builder| {
            let (axes, channels) = builder.window_axes(self.id, window)?;
            let kernel = Kernel::new(&self.graph.context, weights, window)?;
            let fits = kernel.inner * window.groups == channels;
            require!(fits, "the weights must be (outputs, channels / groups, the window's size)");
            if kernel.is_depthwise() {
                return builder.depthwise(self.id, &kernel, each(&axes, WindowAxis::taps)?);
            }
            if let Some(result) = builder.winograd(self.id, &kernel, &axes)? {
                return Ok(result);
            }
            builder.in_groups(self.id, window.groups, |builder, part, group| {
                let (split, taps) = (builder[part].last_axis(), each(&axes, WindowAxis::taps)?);
                let patches = builder.slide(&[part], split, taps, SlidingMode::Copy)?;
                builder.linear(patches, Weights::new(&kernel.for_patches(group)?))
            })
        })
    }

    /// A transposed convolution, with weights of shape (channels, outputs / groups, the window's
    /// size).
    #[doc(alias("deconvolution", "conv_transpose_1d", "conv_transpose_2d", "col2im"))]
    #[track_caller]
    pub fn conv_transpose(self, weights: &Tensor, window: &Window) -> Self {
        self.graph.record("conv_transpose", &[self, self.graph.constant(weights)], |builder| {
            let (axes, channels) = builder.window_axes(self.id, window)?;
            let kernel = Kernel::new(&self.graph.context, weights, window)?;
            let fits = kernel.outer * window.groups == channels;
            require!(fits, "the weights must be (channels, outputs / groups, the window's size)");
            if kernel.is_depthwise() {
                return builder.depthwise(
                    self.id,
                    &kernel,
                    each(&axes, WindowAxis::transposed_taps)?,
                );
            }
            builder.in_groups(self.id, window.groups, |builder, part, group| {
                let taps = each(&axes, WindowAxis::overlap_taps)?;
                let products = builder.linear(part, Weights::new(&kernel.for_overlaps(group)?))?;
                let products = builder.taps_after_their_axes(products, &axes, kernel.inner)?;
                builder.slide(&[products], builder[products].last_axis(), taps, SlidingMode::Sum)
            })
        })
    }

    /// What the window covers at each place, as one row: its taps in order, each with all its
    /// channels. The padding is zeros.
    #[doc(alias("im2col", "unfold"))]
    #[track_caller]
    pub fn patches(self, window: &Window) -> Self {
        self.pool("patches", window, SlidingMode::Copy)
    }

    /// The largest value under the window, or NaN if there is one. The padding counts as -∞.
    #[doc(alias("pool_1d", "pool_2d"))]
    #[track_caller]
    pub fn max_pool(self, window: &Window) -> Self {
        self.pool("max_pool", window, SlidingMode::Max)
    }

    /// The mean under the window. The padding counts, as zeros.
    #[doc(alias("avg_pool"))]
    #[track_caller]
    pub fn mean_pool(self, window: &Window) -> Self {
        self.pool("mean_pool", window, SlidingMode::Sum)
    }

    #[track_caller]
    fn pool(self, name: &'static str, window: &Window, mode: SlidingMode) -> Self {
        self.derive(name, |builder, id| {
            require!(window.groups == 1, "only a convolution has groups");
            let taps = each(&builder.window_axes(id, window)?.0, WindowAxis::taps)?;
            builder.slide(&[id], builder[id].last_axis(), taps, mode)
        })
    }
}

fn each(axes: &[WindowAxis], taps: fn(WindowAxis) -> Result<Taps>) -> Result<Vec<Taps>> {
    axes.iter().copied().map(taps).collect()
}

/// A convolution's weights, as (groups, outer, inner, taps).
pub(super) struct Kernel<'a> {
    pub context: &'a Context,
    values: Vec<f32>,
    pub groups: usize,
    pub outer: usize,
    pub inner: usize,
    taps: usize,
    stays_on_cpu: bool,
}

impl<'a> Kernel<'a> {
    fn new(context: &'a Context, weights: &Tensor, window: &Window) -> Result<Self> {
        let (shape, groups) = (weights.shape(), window.groups);
        let fits = shape.get(2..) == Some(&window.size) && !shape.contains(&0);
        require!(fits, "the weights must have two axes, and then {:?}", window.size);
        require!(shape[0].is_multiple_of(groups), "{groups} groups do not divide the weights");
        let (outer, inner, taps) = (shape[0] / groups, shape[1], window.size.iter().product());
        let (values, stays_on_cpu) = (weights.to_f32()?, weights.stays_on_cpu());
        Ok(Self { context, values, groups, outer, inner, taps, stays_on_cpu })
    }

    fn is_depthwise(&self) -> bool {
        self.outer == 1 && self.inner == 1
    }

    pub fn at(&self, group: usize, outer: usize, inner: usize, tap: usize) -> f32 {
        self.values[((group * self.outer + outer) * self.inner + inner) * self.taps + tap]
    }

    /// A tensor of this shape, which holds `value` at each index of three axes, in order. It stays
    /// with the CPU if the weights do.
    pub fn matrix(
        &self,
        shape: impl AsRef<[usize]>,
        [first, second, third]: [usize; 3],
        value: impl Fn(usize, usize, usize) -> f32,
    ) -> Result<Tensor> {
        let mut values = zeros::<f32>(product([first, second, third])?)?;
        for (index, run) in values.chunks_mut(third).enumerate() {
            for (k, slot) in run.iter_mut().enumerate() {
                *slot = value(index / second, index % second, k);
            }
        }
        if !self.stays_on_cpu {
            return self.context.tensor(shape, &values);
        }
        let mut tensor = self.context.cpu().tensor(shape, &values)?;
        tensor.keep_on_cpu();
        Ok(tensor)
    }

    fn for_patches(&self, group: usize) -> Result<Tensor> {
        let Self { outer, inner, taps, .. } = *self;
        self.matrix([outer, taps * inner], [outer, taps, inner], |o, t, i| self.at(group, o, i, t))
    }

    fn for_overlaps(&self, group: usize) -> Result<Tensor> {
        let Self { outer, inner, taps, .. } = *self;
        self.matrix([taps * inner, outer], [taps, inner, outer], |t, i, o| self.at(group, o, i, t))
    }

    fn for_channels(&self) -> Result<Tensor> {
        let Self { groups, taps, .. } = *self;
        self.matrix([taps, groups], [taps, 1, groups], |t, _, group| self.at(group, 0, 0, t))
    }
}

impl Builder {
    fn depthwise(&mut self, id: Id, kernel: &Kernel<'_>, taps: Vec<Taps>) -> Result<Id> {
        let weights = self.constant(&kernel.for_channels()?)?;
        self.slide(&[id, weights], self[id].last_axis(), taps, SlidingMode::Depthwise)
    }

    /// Applies `convolve` to each group of the channels, and joins the results.
    fn in_groups(
        &mut self,
        id: Id,
        groups: usize,
        convolve: impl Fn(&mut Self, Id, usize) -> Result<Id>,
    ) -> Result<Id> {
        let axis = self[id].last_axis();
        let (channels, mut parts) = (self[id].fixed_size(axis) / groups, Vec::new());
        for group in 0..groups {
            let part = self.slice(id, axis, group * channels..(group + 1) * channels)?;
            parts.push(convolve(self, part, group)?);
        }
        if let [only] = parts[..] { Ok(only) } else { self.concat(&parts, axis) }
    }

    /// From (…, height, width, taps × channels) to (…, height × taps, width × taps, channels).
    fn taps_after_their_axes(
        &mut self,
        id: Id,
        axes: &[WindowAxis],
        channels: usize,
    ) -> Result<Id> {
        let first = self[id].last_axis() - axes.len();
        let with_batch = |own: &[usize]| -> Vec<Size> {
            self[id].shape[..first].iter().copied().chain(own.iter().map(|&it| it.into())).collect()
        };
        let mut joined = Vec::from_iter(axes.iter().map(|axis| axis.len * axis.size as usize));
        joined.push(channels);
        let (joined, mut id) = (with_batch(&joined), id);
        if let [down, across] = axes {
            let line = across.size as usize * channels;
            let apart = with_batch(&[down.len, across.len, down.size as usize, line]);
            id = self.view(id, View::Reshape, apart)?;
            id = self.transpose(id, first + 1, first + 2)?;
        }
        self.view(id, View::Reshape, joined)
    }
}
