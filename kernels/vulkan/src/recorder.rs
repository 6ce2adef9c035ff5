//! Listing the dispatches of a pass. The operations themselves are in `ops/`.

use std::ops::Range;
use std::sync::Arc;

use crate::commands::Listed;
use crate::descriptors::SLACK_BYTES;
use crate::dispatch::Dispatch;
use crate::{Adapter, Buffer, Commands, Device, Error, Kernel, Matrix, Result};

/// Scratch matrices start at multiples of this many words, so that no two share a binding.
const SCRATCH_ALIGNMENT: usize = 64;

/// A list of operations. Adding one compiles its kernels, and touches no memory. An output never
/// overlaps an input.
pub struct Recorder {
    device: Arc<Device>,
    scratch: Arc<Buffer>,
    /// The words of scratch that are in use, and the most that have been.
    pub(crate) scratch_len: usize,
    most_scratch_len: usize,
    listed: Vec<Listed>,
    step: usize,
}

impl Recorder {
    /// An empty list, whose operations keep what they need meanwhile in `scratch`.
    pub fn new(device: &Arc<Device>, scratch: &Arc<Buffer>) -> Self {
        let (device, scratch) = (Arc::clone(device), Arc::clone(scratch));
        Self { device, scratch, scratch_len: 0, most_scratch_len: 0, listed: Vec::new(), step: 0 }
    }

    /// What follows belongs to this step, and earlier steps' scratch is free again.
    pub fn begin_step(&mut self, step: usize) {
        (self.step, self.scratch_len) = (step, 0);
    }

    /// The scratch that the list needs. If it was given less, it has to be made again.
    pub fn scratch_bytes(&self) -> usize {
        self.most_scratch_len.saturating_mul(4)
    }

    /// Binds everything to its buffers.
    pub fn finish(self) -> Result<Commands> {
        Commands::new(&self.device, self.listed)
    }

    /// Room that lasts to the end of the step.
    pub fn scratch(&mut self, rows: usize, columns: usize) -> Matrix {
        let start = self.scratch_len.next_multiple_of(SCRATCH_ALIGNMENT);
        self.scratch_len = start.saturating_add(rows.saturating_mul(columns)).min(usize::MAX / 8);
        self.most_scratch_len = self.most_scratch_len.max(self.scratch_len);
        Matrix::dense(&self.scratch, start, rows, columns)
    }

    pub(crate) fn adapter(&self) -> &Adapter {
        self.device.adapter()
    }

    /// The most words that a matrix in a slot may span.
    pub(crate) fn slot_len(&self) -> usize {
        self.device.slot_bytes() / 4
    }

    pub(crate) fn compiles(&self, kernel: &Kernel) -> bool {
        self.device.pipeline(kernel).is_ok()
    }

    pub(crate) fn push(&mut self, dispatch: Dispatch) -> Result<()> {
        if dispatch.grid.contains(&0) {
            return Ok(());
        }
        if dispatch.slots.iter().flatten().any(|matrix| matrix.span() > self.slot_len()) {
            return Err(Error::TooLarge(self.adapter().binding_bytes));
        }
        let pipeline = self.device.pipeline(&dispatch.kernel)?;
        self.listed.push(Listed { dispatch, pipeline, step: self.step });
        Ok(())
    }

    /// Calls `add` with as many rows at a time as fit a slot, for each of these matrices and for
    /// scratch rows of `width`. They all have the rows of the first.
    pub(crate) fn in_batches(
        &mut self,
        matrices: &[&Matrix],
        width: usize,
        mut add: impl FnMut(&mut Self, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let rows = matrices[0].rows;
        // A batch starts where a run starts in every matrix.
        let runs = matrices.iter().map(|matrix| matrix.inner_rows.max(1));
        let unit = runs.fold(1, |unit, run| {
            (1..=run).map(|n| n * unit).find(|n| n % run == 0).unwrap_or(unit)
        });
        let fits = |count: usize| {
            let fits = |matrix: &&Matrix| matrix.slice_rows(0..count).span() <= self.slot_len();
            count.saturating_mul(width) <= self.slot_len() && matrices.iter().all(fits)
        };
        let mut batch = rows.max(1);
        while batch > unit && !fits(batch.min(rows)) {
            batch = (batch.div_ceil(unit) / 2) * unit;
        }
        let scratch_len = self.scratch_len;
        for first in (0..rows).step_by(batch) {
            self.scratch_len = scratch_len;
            add(self, first..rows.min(first + batch))?;
        }
        Ok(())
    }
}

impl Device {
    /// The most bytes that a matrix in a slot may span.
    pub fn slot_bytes(&self) -> usize {
        self.adapter().binding_bytes.saturating_sub(SLACK_BYTES)
    }
}
