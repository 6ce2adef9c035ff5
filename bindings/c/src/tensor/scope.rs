//! How C refers to what is in a graph, and how a call adds to one.
//!
//! Nodes, caches and `Dim`s cross as the graph's id and an index. So one that is stale, or of
//! another graph, is a mistake that can be reported, and is never followed.

use std::hash::{BuildHasher, RandomState};

use self_cell::self_cell;
use siskin_ggml::{Cache, Context, Dim, Graph, Node, Size};

use crate::arguments::read_array;
use crate::error::{
    Result, SISKIN_ERROR_INVALID_GRAPH, SISKIN_ERROR_INVALID_INPUT, guard, siskin_error,
};

/// The size of an axis of a node: a number, or what siskin_graph_dim has returned.
pub type siskin_size = i64;

/// An array of floats, or of 32-bit indices, in a graph. It is a plain value that needs no freeing,
/// and its fields are private.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct siskin_node {
    graph: u64,
    index: u64,
}

/// A KV cache in a graph. It is a plain value, as a node is.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct siskin_cache {
    graph: u64,
    index: u64,
}

/// A computation that is being described. Nothing is computed until its plan runs.
pub struct siskin_graph {
    id: u64,
    cell: Cell,
    calls: usize,
    mistake: Option<Box<siskin_error>>,
}

#[derive(Default)]
struct Items<'g> {
    /// Each with its value, if it is a scalar.
    nodes: Vec<(Node<'g>, Option<f32>)>,
    caches: Vec<Cache<'g>>,
    dims: Vec<Dim>,
}

self_cell!(
    struct Cell {
        owner: Graph,
        #[covariant]
        dependent: Items,
    }
);

impl siskin_graph {
    pub(super) fn new(context: &Context) -> Self {
        // It is never 0, so a node of zeros is in no graph.
        let id = RandomState::new().hash_one(()) | 1;
        let cell = Cell::new(Graph::new(context), |_| Items::default());
        Self { id, cell, calls: 0, mistake: None }
    }

    /// The graph, unless it has a mistake.
    pub(super) fn checked(&self) -> Result<&Graph> {
        self.mistake.clone().map_or(Ok(self.cell.borrow_owner()), |mistake| Err(*mistake))
    }
}

/// A graph, during one call.
pub(super) struct Scope<'a, 'g> {
    pub graph: &'g Graph,
    id: u64,
    items: &'a mut Items<'g>,
}

/// Runs the body of a call unless the graph has a mistake, and keeps the mistake that it finds.
pub(super) fn record<T: Default>(
    graph: Option<&mut siskin_graph>,
    body: impl FnOnce(&mut Scope<'_, '_>) -> Result<T>,
) -> T {
    let mut result = T::default();
    if let Some(siskin_graph { id, cell, calls, mistake: mistake @ None }) = graph {
        *calls += 1;
        *mistake = guard(|| {
            let outcome =
                cell.with_dependent_mut(|graph, items| body(&mut Scope { graph, id: *id, items }));
            result = outcome.map_err(|mut error| {
                if error.code == SISKIN_ERROR_INVALID_INPUT {
                    error.code = SISKIN_ERROR_INVALID_GRAPH;
                }
                error.about(format_args!("call {calls} on the graph"))
            })?;
            Ok(())
        });
    }
    result
}

/// The same for a call that makes one node.
pub(super) fn derive(
    graph: Option<&mut siskin_graph>,
    body: impl for<'g> FnOnce(&Scope<'_, 'g>) -> Result<Node<'g>>,
) -> siskin_node {
    record(graph, |scope| {
        let node = body(scope)?;
        scope.add_node(node, None)
    })
}

/// The same for an operation on one node.
pub(super) fn map(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    operation: impl FnOnce(Node<'_>) -> Node<'_>,
) -> siskin_node {
    derive(graph, |scope| Ok(operation(scope.node(x)?)))
}

impl<'g> Scope<'_, 'g> {
    /// Returns any mistake that the graph has kept. It tells of one only when it is planned, but
    /// every node that follows one has no axes.
    pub fn check(&self) -> Result<()> {
        if self.graph.full(1, 0.0).shape().is_empty() {
            self.graph.plan()?;
        }
        Ok(())
    }

    pub fn add_node(&mut self, node: Node<'g>, scalar: Option<f32>) -> Result<siskin_node> {
        if node.shape().is_empty() {
            self.check()?;
        }
        self.items.nodes.push((node, scalar));
        Ok(siskin_node { graph: self.id, index: self.items.nodes.len() as u64 - 1 })
    }

    pub fn add_cache(&mut self, cache: Cache<'g>) -> Result<siskin_cache> {
        self.check()?;
        self.items.caches.push(cache);
        Ok(siskin_cache { graph: self.id, index: self.items.caches.len() as u64 - 1 })
    }

    pub fn node(&self, node: siskin_node) -> Result<Node<'g>> {
        Ok(self.operand(node)?.0)
    }

    /// A node, and its value if it is a scalar.
    pub fn operand(&self, node: siskin_node) -> Result<(Node<'g>, Option<f32>)> {
        self.find(&self.items.nodes, node.graph, node.index, "a node")
    }

    pub fn cache(&self, cache: siskin_cache) -> Result<Cache<'g>> {
        self.find(&self.items.caches, cache.graph, cache.index, "a cache")
    }

    fn find<T: Copy>(&self, list: &[T], graph: u64, index: u64, what: &str) -> Result<T> {
        let item = usize::try_from(index).ok().and_then(|index| list.get(index).copied());
        item.filter(|_| graph == self.id)
            .ok_or_else(|| siskin_error::invalid(format!("{what} does not belong to this graph")))
    }

    /// The code of the first `Dim`. It is far below any size that a slip could give, such as -1.
    fn first_dim(&self) -> siskin_size {
        i64::MIN + (self.id >> 2) as i64
    }

    pub fn encode_size(&mut self, size: Size) -> siskin_size {
        let Size::Variable(dim) = size else { return size.fixed().unwrap_or(0) as i64 };
        let dims = &mut self.items.dims;
        let index = dims.iter().position(|&known| known == dim).unwrap_or_else(|| {
            dims.push(dim);
            dims.len() - 1
        });
        self.first_dim() + index as i64
    }

    pub fn size(&self, size: siskin_size) -> Result<Size> {
        if let Ok(fixed) = usize::try_from(size) {
            return Ok(fixed.into());
        }
        let index =
            size.checked_sub(self.first_dim()).and_then(|index| usize::try_from(index).ok());
        let dim = index.and_then(|index| self.items.dims.get(index));
        let refusal =
            || siskin_error::invalid(format!("{size} is not a size, or a dim of this graph"));
        Ok((*dim.ok_or_else(refusal)?).into())
    }

    /// # Safety
    ///
    /// `sizes` is NULL, or points to `rank` of them.
    pub unsafe fn shape(&self, sizes: *const siskin_size, rank: usize) -> Result<Vec<Size>> {
        // SAFETY: the caller's promise.
        unsafe { read_array(sizes, rank, "shape") }?.iter().map(|&size| self.size(size)).collect()
    }
}
