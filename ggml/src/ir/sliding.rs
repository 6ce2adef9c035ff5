//! Windows that slide over one or two axes. Convolution, pooling, interpolation and most padding
//! differ only in where each result's taps lie, and in what is done with them.

use std::ops::Range;

/// The source of a tap that lies in the padding.
pub(crate) const OUTSIDE: u32 = u32::MAX;

/// The source is dense, and is seen as (outer, height, width, inner). Over one axis, the height is 1.
pub(crate) struct Sliding {
    /// The first of the inner axes.
    pub split: usize,
    /// Down the height, and across the width.
    pub taps: [Taps; 2],
    pub mode: SlidingMode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SlidingMode {
    /// The taps side by side, with zeros for the padding: im2col.
    Copy,
    /// Their sum, each times its weights on the two axes.
    Sum,
    Max,
    /// Their sum, each times its row of a second input, which is (taps, inner).
    Depthwise,
}

/// What each result reads along one axis.
pub(crate) struct Taps {
    /// The length of the source's axis.
    pub len: usize,
    /// The number of taps for each result.
    pub count: usize,
    pub sources: Vec<u32>,
    pub weights: Vec<f32>,
}

impl Taps {
    /// Those of an axis that is not there.
    pub fn unit() -> Self {
        Self { len: 1, count: 1, sources: vec![0], weights: vec![1.0] }
    }

    pub fn results(&self) -> usize {
        self.sources.len() / self.count
    }

    /// Where one result's taps are listed.
    #[inline]
    pub fn of(&self, result: usize) -> Range<usize> {
        result * self.count..(result + 1) * self.count
    }

    pub fn is_identity(&self) -> bool {
        self.count == 1 && self.sources.iter().copied().eq(0..self.len as u32)
    }
}

impl Sliding {
    pub fn tap_count(&self) -> usize {
        self.taps[0].count * self.taps[1].count
    }
}
