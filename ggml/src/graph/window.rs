//! The shape of a convolution's or a pooling's window, and where its taps lie.

use super::builder::{Builder, mistake, require};
use super::taps::MOST_TAPS;
use crate::Result;
use crate::element::Kind;
use crate::ir::{Id, Taps};

/// The window of a [convolution](crate::Node::conv) or a pooling, over one axis or two.
///
/// Each list has a number for each axis: the length, or else the height and then the width.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Window {
    pub(super) size: Vec<usize>,
    stride: Vec<usize>,
    dilation: Vec<usize>,
    before: Vec<usize>,
    after: Vec<usize>,
    output_padding: Vec<usize>,
    pub(super) groups: usize,
}

/// A window along one axis.
#[derive(Clone, Copy)]
pub(super) struct WindowAxis {
    pub len: usize,
    pub size: i64,
    pub stride: i64,
    pub dilation: i64,
    pub before: i64,
    after: i64,
    output_padding: i64,
}

impl Window {
    /// A window of this size, such as `[3, 3]`, that moves by 1 and has no padding.
    pub fn new(size: impl AsRef<[usize]>) -> Self {
        let size = size.as_ref().to_vec();
        let all = |value| vec![value; size.len()];
        let [stride, dilation, before, after, output_padding] = [1, 1, 0, 0, 0].map(all);
        Self { size, stride, dilation, before, after, output_padding, groups: 1 }
    }

    /// How far it moves from one result to the next.
    pub fn stride(self, stride: impl AsRef<[usize]>) -> Self {
        Self { stride: stride.as_ref().into(), ..self }
    }

    /// How far apart its taps are.
    pub fn dilation(self, dilation: impl AsRef<[usize]>) -> Self {
        Self { dilation: dilation.as_ref().into(), ..self }
    }

    /// How far it may reach past each end. A transposed convolution drops this much of its result.
    pub fn padding(self, padding: impl AsRef<[usize]>) -> Self {
        self.uneven_padding(&padding, &padding)
    }

    /// Padding that differs at the two ends, as in a causal convolution.
    pub fn uneven_padding(self, before: impl AsRef<[usize]>, after: impl AsRef<[usize]>) -> Self {
        Self { before: before.as_ref().into(), after: after.as_ref().into(), ..self }
    }

    /// How much longer the result of a transposed convolution is, at its end.
    pub fn output_padding(self, padding: impl AsRef<[usize]>) -> Self {
        Self { output_padding: padding.as_ref().into(), ..self }
    }

    /// Cuts the channels of a convolution into groups that do not mix. With one channel in each, it
    /// is a depthwise convolution.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }
}

impl Builder {
    /// Checks a window against floats of shape (…, its axes, channels), and counts the channels.
    pub(super) fn window_axes(&self, id: Id, window: &Window) -> Result<(Vec<WindowAxis>, usize)> {
        self.expect(id, Kind::F32)?;
        let Window { size, stride, dilation, before, after, output_padding, groups } = window;
        let (lists, count) = ([size, stride, dilation, before, after, output_padding], size.len());
        require!(matches!(count, 1 | 2), "a window has one axis or two");
        require!(
            lists.iter().all(|list| list.len() == count),
            "the window's lists differ in length"
        );
        require!(!lists[..3].iter().any(|it| it.contains(&0)), "a size, stride or dilation is 0");
        require!(lists.into_iter().flatten().all(|&it| it <= MOST_TAPS), "the window is too large");

        let first = self[id].shape.len().checked_sub(count + 1);
        let first =
            first.ok_or_else(|| mistake("it needs the window's axes, and then channels"))?;
        let channels = self.sliding_len(id, first + count)?;
        require!(
            channels.is_multiple_of(*groups),
            "{groups} groups do not divide {channels} channels"
        );
        let axis = |axis: usize| {
            let [size, stride, dilation, before, after, output_padding] =
                lists.map(|it| it[axis] as i64);
            let len = self.sliding_len(id, first + axis)?;
            Ok(WindowAxis { len, size, stride, dilation, before, after, output_padding })
        };
        Ok(((0..count).map(axis).collect::<Result<_>>()?, channels))
    }
}

impl WindowAxis {
    /// From the first tap to past the last.
    fn reach(self) -> i64 {
        (self.size - 1) * self.dilation + 1
    }

    /// Taps whose weights make a mean.
    pub fn taps(self) -> Result<Taps> {
        require!(self.output_padding == 0, "only a transposed convolution has output padding");
        let room = self.len as i64 + self.before + self.after - self.reach();
        require!(room >= 0, "the window is larger than the padded input");
        Taps::new(
            self.len,
            [(room / self.stride + 1) as usize, self.size as usize],
            &|result, tap| {
                (result * self.stride + tap * self.dilation - self.before, 1.0 / self.size as f64)
            },
        )
    }

    /// For a transposed convolution, the input that each tap of the kernel brings to each result.
    pub fn transposed_taps(self) -> Result<Taps> {
        Taps::new(self.len, [self.transposed_len()?, self.size as usize], &|result, tap| {
            (self.transposed_source(result, tap).unwrap_or(-1), 1.0)
        })
    }

    /// The same, from an axis that holds each input's product with each tap: col2im.
    pub fn overlap_taps(self) -> Result<Taps> {
        // With no dilation, only every `stride`th tap reaches a result.
        let step = if self.dilation == 1 { self.stride } else { 1 };
        let count = (self.size + step - 1) / step;
        let len = self.len.saturating_mul(self.size as usize);
        require!(len <= MOST_TAPS, "the input or the window is too large");
        Taps::new(len, [self.transposed_len()?, count as usize], &|result, index| {
            let tap = (result + self.before) % step + index * step;
            let source = self.transposed_source(result, tap).filter(|_| tap < self.size);
            (source.map_or(-1, |source| source * self.size + tap), 1.0)
        })
    }

    fn transposed_len(self) -> Result<usize> {
        let whole = (self.len as i64 - 1) * self.stride + self.reach() + self.output_padding;
        let len = whole - self.before - self.after;
        require!(len > 0, "the padding leaves nothing of the result");
        Ok(len.try_into().unwrap_or(usize::MAX))
    }

    fn transposed_source(self, result: i64, tap: i64) -> Option<i64> {
        let start = result + self.before - tap * self.dilation;
        (start >= 0 && start % self.stride == 0).then_some(start / self.stride)
    }
}
