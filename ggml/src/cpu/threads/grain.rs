//! The grain size of a parallel loop.

/// The least work that is worth moving to another core, in floats read and written: about a
/// microsecond.
const LEAST_COST: usize = 4096;

/// About how many times as long a little core may take over a GEMM as the fastest core.
const LITTLE_SLOWDOWN: usize = 6;

/// How many units of a loop a thread claims at once. Within these bounds it takes a share of what
/// is left, so that runs are long at first and the threads still finish together.
#[derive(Clone, Copy)]
pub(crate) struct Grain {
    pub(super) least: usize,
    pub(super) most: usize,
    pub(super) has_little_cores: bool,
}

impl Grain {
    /// For units that each cost as much as reading and writing this many floats.
    #[inline]
    pub fn for_cost(cost: usize) -> Self {
        Self::at_least(LEAST_COST.div_ceil(cost.max(1)))
    }

    #[inline]
    pub fn at_least(least: usize) -> Self {
        Self { least, most: usize::MAX, has_little_cores: false }
    }

    /// Limits the size of a claim, for loops whose units differ widely in cost.
    #[inline]
    pub fn at_most(self, most: usize) -> Self {
        Self { most: most.max(self.least), ..self }
    }

    /// Lets little cores help, for a loop whose units each take a while.
    #[inline]
    pub fn with_little_cores(self) -> Self {
        Self { has_little_cores: true, ..self }
    }

    /// How many units little cores leave at the end: what `threads` fast ones get through while a
    /// little one does its last.
    #[inline]
    pub(super) fn reserved(self, threads: usize) -> usize {
        if self.has_little_cores { self.least * threads * LITTLE_SLOWDOWN } else { usize::MAX }
    }

    /// Whether a loop is long enough for two threads.
    #[inline]
    pub(super) fn splits(self, count: usize) -> bool {
        count / 2 >= self.least
    }

    /// How many units one of `threads` threads claims, when `left` remain.
    #[inline]
    pub(super) fn portion(self, left: usize, threads: usize) -> usize {
        (left / (2 * threads)).min(self.most).max(self.least).min(left)
    }
}
