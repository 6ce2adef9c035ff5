//! Where the elements of a value lie in its buffer.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::memory::product;
use crate::{Result, Size};

pub(crate) const MAX_AXES: usize = 6;

/// One axis, or several that can be walked as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub size: usize,
    pub stride: usize,
}

pub(crate) type Axes = ArrayVec<Axis, MAX_AXES>;

/// A view of the same elements with no copy. Its shape is stored with the value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum View {
    Reshape,
    Permute(Vec<usize>),
    Slice { axis: usize, start: usize },
    Broadcast,
}

/// An offset and strides, counted in elements.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub offset: usize,
    pub axes: Axes,
}

impl Layout {
    /// Elements in order, with no gaps.
    pub fn dense(shape: &[Size], dims: &[usize]) -> Result<Self> {
        let mut axes: Axes =
            shape.iter().map(|size| Axis { size: size.resolve(dims), stride: 0 }).collect();
        let mut stride = 1;
        for axis in axes.iter_mut().rev() {
            axis.stride = stride;
            stride = product([stride, axis.size.max(1)])?;
        }
        product([stride, 4])?;
        Ok(Self { offset: 0, axes })
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// From its first element to past its last, unless it is empty.
    pub fn span(&self) -> Option<Range<usize>> {
        let reach = self.axes.iter().map(|axis| Some(axis.size.checked_sub(1)? * axis.stride));
        Some(self.offset..self.offset + reach.sum::<Option<usize>>()? + 1)
    }

    /// Merges those of `axes` that one stride can walk, and drops those of size 1. The result lists
    /// the innermost first.
    pub fn runs(&self, axes: Range<usize>) -> Axes {
        let mut runs = Axes::new();
        for &axis in self.axes[axes].iter().rev().filter(|axis| axis.size != 1) {
            match runs.last_mut() {
                Some(run) if run.size * run.stride == axis.stride => run.size *= axis.size,
                _ => runs.push(axis),
            }
        }
        runs
    }

    /// The one stride that walks all the axes from `first` on, if there is one.
    pub fn stride_from(&self, first: usize) -> Option<usize> {
        match *self.runs(first..self.axes.len()) {
            _ if self.len() == 0 => Some(1),
            [] => Some(1),
            [run] => Some(run.stride),
            _ => None,
        }
    }

    /// Whether the axes from `first` on are in order, with no gaps.
    pub fn is_dense_from(&self, first: usize) -> bool {
        self.stride_from(first) == Some(1)
    }

    /// Takes a view, whose sizes are those of `dense`. Only a reshape can be impossible.
    pub fn view(&self, view: &View, dense: Self) -> Option<Self> {
        let mut new = Self { offset: self.offset, ..dense };
        match *view {
            View::Reshape => return self.reshape(new),
            View::Permute(ref order) => {
                new.axes = order.iter().map(|&old| self.axes[old]).collect()
            }
            View::Slice { axis, start } => {
                new.offset += start * self.axes[axis].stride;
                new.axes.iter_mut().zip(&self.axes).for_each(|(new, old)| new.stride = old.stride);
            }
            View::Broadcast => {
                let mut old = self.axes.iter().rev();
                for axis in new.axes.iter_mut().rev() {
                    axis.stride =
                        old.next().filter(|old| old.size != 1).map_or(0, |old| old.stride);
                }
            }
        }
        Some(new)
    }

    /// Each new axis must lie within one run of the old ones.
    fn reshape(&self, mut new: Self) -> Option<Self> {
        if self.len() == 0 {
            return Some(new);
        }
        let mut runs = self.runs(0..self.axes.len()).into_iter();
        let mut rest = Axis { size: 1, stride: 1 };
        for axis in new.axes.iter_mut().rev() {
            if rest.size == 1 && axis.size != 1 {
                rest = runs.next()?;
            }
            if !rest.size.is_multiple_of(axis.size) {
                return None;
            }
            axis.stride = rest.stride;
            rest = Axis { size: rest.size / axis.size, stride: rest.stride * axis.size };
        }
        Some(new)
    }
}
