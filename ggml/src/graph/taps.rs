//! Making the taps of a sliding window, and adding the window to a program.

use std::sync::Arc;

use super::builder::{Builder, mistake, require};
use crate::ir::{Id, OUTSIDE, Op, Sliding, SlidingMode, Taps};
use crate::memory::zeros;
use crate::{Result, Size};

/// The most taps along one axis, and the longest axis. Products of two such numbers fit an `i64`.
pub(super) const MOST_TAPS: usize = 1 << 27;

impl Taps {
    /// `tap` gives the source and the weight for a result and a tap's number. A source that is not
    /// on the axis lies in the padding.
    pub(super) fn new(
        len: usize,
        [results, count]: [usize; 2],
        tap: &dyn Fn(i64, i64) -> (i64, f64),
    ) -> Result<Self> {
        let all = results.saturating_mul(count);
        require!(all.max(count) <= MOST_TAPS, "the result or the window is too large");
        let (mut sources, mut weights) = (zeros::<u32>(all)?, zeros::<f32>(all)?);
        for index in 0..all {
            let (at, weight) = tap((index / count) as i64, (index % count) as i64);
            sources[index] = if (0..len as i64).contains(&at) { at as u32 } else { OUTSIDE };
            weights[index] = weight as f32;
        }
        Ok(Self { len, count, sources, weights })
    }

    /// Scales the weights so that those of each result that are not in the padding add up to 1.
    pub(super) fn normalised(mut self) -> Self {
        let results = self.weights.chunks_mut(self.count).zip(self.sources.chunks(self.count));
        for (weights, sources) in results {
            let inside = weights.iter().zip(sources).filter(|(_, source)| **source != OUTSIDE);
            let total: f32 = inside.map(|(weight, _)| weight).sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
        }
        self
    }
}

impl Builder {
    /// The length of an axis that a window can slide along.
    pub(super) fn sliding_len(&self, id: Id, axis: usize) -> Result<usize> {
        let len = self[id].shape[axis].fixed().filter(|len| (1..=MOST_TAPS).contains(len));
        len.ok_or_else(|| mistake(format!("axis {axis} must be fixed, from 1 to {MOST_TAPS}")))
    }

    /// Slides a window over the one or two axes before `split`. If it copies several taps, only the
    /// channels follow those axes. `inputs` are the source and any weights.
    pub(super) fn slide(
        &mut self,
        inputs: &[Id],
        split: usize,
        mut taps: Vec<Taps>,
        mode: SlidingMode,
    ) -> Result<Id> {
        if mode == SlidingMode::Copy && taps.iter().all(Taps::is_identity) {
            return Ok(inputs[0]);
        }
        let (mut shape, kind) = (self[inputs[0]].shape.clone(), self[inputs[0]].kind);
        for (size, taps) in shape[split - taps.len()..].iter_mut().zip(&taps) {
            *size = taps.results().into();
        }
        let across = taps.pop().expect("there is an axis");
        let sliding =
            Sliding { split, taps: [taps.pop().unwrap_or_else(Taps::unit), across], mode };
        if let (SlidingMode::Copy, Some(Size::Fixed(channels))) = (mode, shape.get_mut(split)) {
            *channels = channels.saturating_mul(sliding.tap_count());
        }
        let inputs = inputs.iter().map(|&id| self.dense_from(id, 0)).collect::<Result<Vec<_>>>()?;
        self.push(Op::Slide(Arc::new(sliding)), &inputs, shape, kind)
    }
}
