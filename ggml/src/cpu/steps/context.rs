//! What a step can read during a pass.

use siskin_kernels::Tier;

use super::Matrix;
use crate::backend::Sequence;

/// A step's handle on a value that it reads or writes: an index into [`StepContext::matrices`].
#[derive(Clone, Copy)]
pub(crate) struct Port(pub usize);

/// What every thread of a pass may read.
#[derive(Clone, Copy)]
pub(crate) struct StepContext<'a> {
    pub tier: Tier,
    pub dims: &'a [usize],
    pub matrices: &'a [Matrix],
    pub sequences: &'a [Sequence<'a>],
}

impl<'a> StepContext<'a> {
    #[inline]
    pub(super) fn matrix(&self, port: Port) -> &'a Matrix {
        &self.matrices[port.0]
    }

    /// The number of the sequence that holds a row of the token axis.
    #[inline]
    pub(super) fn sequence_at(&self, row: usize) -> usize {
        self.sequences.partition_point(|sequence| sequence.rows.end <= row)
    }
}
