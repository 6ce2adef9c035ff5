//! The tasks of attention, and of writing to the KV cache.

use std::ops::Range;

use crate::memory::Memory;

/// Consecutive tokens of one sequence, as queries or as keys.
#[derive(Clone)]
pub struct Segment {
    pub sequence: usize,
    pub tokens: Range<usize>,
    /// The position of the first.
    pub position: usize,
}

/// The tokens that go to one page.
pub struct PageRun(pub Segment);

/// Queries of one segment that read the same key head.
#[derive(Clone)]
pub struct Bundle {
    pub segment: usize,
    pub key_head: usize,
    /// Counted through the segment's tokens, and within a token through the heads that share keys.
    pub queries: Range<usize>,
}

pub struct Task {
    pub bundle: Bundle,
    pub positions: Range<usize>,
    /// If it is a piece, where in the workspace it leaves its values and then its log weights.
    pub partial: Option<usize>,
}

#[derive(Default)]
pub struct Tasks {
    pub tasks: Vec<Task>,
    /// The runs of tasks that are the pieces of one bundle.
    pub joins: Vec<Range<usize>>,
    pub partial_floats: usize,
}

#[derive(Default)]
pub struct Lists {
    pub queries: Vec<Segment>,
    pub keys: Vec<Segment>,
    pub page_runs: Vec<PageRun>,
    pub tasks: Tasks,
    /// The pages of attention that has no cache.
    pub pages: Memory,
}
