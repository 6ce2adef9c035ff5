//! The grain size of a parallel loop.

/// The least work that is worth moving to another core, in floats read and written: about a
/// microsecond.
const LEAST_COST: usize = 4096;

/// How many units of a loop a thread claims at once. Within these bounds it takes a share of what
/// is left, so that runs are long at first and the threads still finish together.
#[derive(Clone, Copy)]
pub(crate) struct Grain {
    pub(super) least: usize,
    pub(super) most: usize,
}

impl Grain {
    /// For units that each cost as much as reading and writing this many floats.
    #[inline]
    pub fn for_cost(cost: usize) -> Self {
        Self::at_least(LEAST_COST.div_ceil(cost.max(1)))
    }

    #[inline]
    pub fn at_least(least: usize) -> Self {
        Self { least, most: usize::MAX }
    }

    /// Limits the size of a claim, for loops whose units differ widely in cost.
    #[inline]
    pub fn at_most(self, most: usize) -> Self {
        Self { most: most.max(self.least), ..self }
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
