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

/// Queries of one segment that read the same KV head.
#[derive(Clone)]
pub struct QueryGroup {
    pub segment: usize,
    pub kv_head: usize,
    /// Counted through the segment's tokens, and within a token through the heads that share keys.
    pub queries: Range<usize>,
    /// Whether the kernel may round the operands of its products.
    pub is_rounded: bool,
}

pub struct Task {
    pub group: QueryGroup,
    pub positions: Range<usize>,
    /// If it covers only a piece of the context, where in the workspace it leaves its values and
    /// then its log weights.
    pub partial: Option<usize>,
}

#[derive(Default)]
pub struct Tasks {
    pub tasks: Vec<Task>,
    /// For each query group whose context was cut, the tasks whose results must be merged.
    pub joins: Vec<Range<usize>>,
    pub partial_floats: usize,
}

#[derive(Default)]
pub struct AttentionBuffers {
    pub queries: Vec<Segment>,
    pub keys: Vec<Segment>,
    pub page_runs: Vec<PageRun>,
    pub tasks: Tasks,
    /// The pages of attention that has no cache.
    pub pages: Memory,
}
