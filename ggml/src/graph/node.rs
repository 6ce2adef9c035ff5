//! A graph and its nodes, and how an operation or a mistake is recorded.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::panic::Location;

use super::builder::{Builder, mistake, require};
use crate::ir::{Id, Op, Origin};
use crate::{Context, Dim, Element, Error, IntoShape, Plan, Result, Size, Tensor};

/// A computation that is being described. Nothing is computed until its [`Plan`] runs.
///
/// Operations return a [`Node`], never a `Result`. The graph keeps the first mistake, with the
/// operation, the shapes and the caller's line, and [`plan`](Self::plan) returns it.
///
/// ```
/// use siskin_ggml::{Context, Graph};
///
/// let graph = Graph::new(&Context::new()?);
/// let rows = graph.dim("rows");
/// let (a, b) = (graph.input::<f32>("a", (rows, 3)), graph.input::<f32>("b", (4, 5)));
/// graph.output("c", a.matmul(b).relu());
/// let error = graph.plan().unwrap_err().to_string();
/// assert!(error.starts_with("matmul of (rows, 3) and (4, 5) at "));
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
pub struct Graph {
    pub(super) context: Context,
    builder: RefCell<Builder>,
    first_mistake: OnceCell<Error>,
}

/// An array of `f32` or `u32` in a [`Graph`].
///
/// Shapes list the outermost axis first. Where a method takes an axis, -1 is the last.
#[derive(Clone, Copy)]
#[must_use = "a node is computed only if it leads to an output"]
pub struct Node<'g> {
    pub(super) graph: &'g Graph,
    pub(super) id: Id,
}

/// The node that an operation returns once the graph has a mistake.
const NOTHING: Id = Id::MAX;

impl Graph {
    /// An empty graph, whose plans will run on this context.
    pub fn new(context: &Context) -> Self {
        let origin = Origin { name: "graph", caller: Location::caller() };
        Self {
            context: context.clone(),
            builder: RefCell::new(Builder::new(origin)),
            first_mistake: OnceCell::new(),
        }
    }

    /// A size that each run decides. The same name gives the same `Dim`.
    pub fn dim(&self, name: &str) -> Dim {
        let builder = &mut *self.builder.borrow_mut();
        let dims = &mut builder.program.dims;
        Dim(dims.iter().position(|dim| dim == name).unwrap_or_else(|| {
            builder.probe_dims.push(2);
            dims.push(name.to_owned());
            dims.len() - 1
        }))
    }

    /// Values that [`Plan::set`] supplies.
    #[track_caller]
    pub fn input<T: Element>(&self, name: &str, shape: impl IntoShape) -> Node<'_> {
        let shape = shape.into_sizes();
        self.record("input", &[], |builder| {
            let is_new = builder.program.inputs.iter().all(|(known, _)| known != name);
            require!(is_new, "there is already an input named `{name}`");
            let id = builder.push(Op::Input, &[], shape, T::KIND)?;
            builder.program.inputs.push((name.to_owned(), id));
            Ok(id)
        })
    }

    /// A tensor as a node.
    #[track_caller]
    pub fn constant(&self, tensor: &Tensor) -> Node<'_> {
        self.record("constant", &[], |builder| builder.constant(tensor))
    }

    /// One value in every place of a shape.
    #[doc(alias("fill", "zeros", "ones"))]
    #[track_caller]
    pub fn full(&self, shape: impl IntoShape, value: f32) -> Node<'_> {
        let shape = shape.into_sizes();
        self.record("full", &[], |builder| builder.full(&self.context, shape, value))
    }

    /// The floats 0, 1, 2 and so on, `len` of them.
    #[track_caller]
    pub fn arange(&self, len: impl Into<Size>) -> Node<'_> {
        self.full(len.into(), 1.0).cumulative_sum(0) - 1.0
    }

    /// The input that has this name. It is for `siskin-llm`, and not part of the stable interface.
    #[doc(hidden)]
    pub fn find_input(&self, name: &str) -> Option<Node<'_>> {
        let builder = self.builder.borrow();
        let &(_, id) = builder.program.inputs.iter().find(|(known, _)| known == name)?;
        Some(Node { graph: self, id })
    }

    /// Keeps a long prefill from rounding weights again, which a few models are sensitive to. It is
    /// for `siskin-llm`, and not part of the stable interface.
    #[doc(hidden)]
    pub fn keep_weights_exact(&self) {
        self.builder.borrow_mut().program.is_unrotated = true;
    }

    /// Keeps a node's values for [`Plan::get`].
    #[track_caller]
    pub fn output(&self, name: &str, node: Node<'_>) {
        let _ = self.record("output", &[node], |builder| {
            let is_new = builder.program.outputs.iter().all(|(known, _)| known != name);
            require!(is_new, "there is already an output named `{name}`");
            let id = match builder[builder[node.id].root].op {
                Op::Input | Op::Constant(_) => builder.copy(node.id)?,
                _ => builder.dense_from(node.id, 0)?,
            };
            builder.program.outputs.push((name.to_owned(), id));
            Ok(id)
        });
    }

    /// Decides how to compute the outputs, or returns the graph's first mistake.
    pub fn plan(&self) -> Result<Plan> {
        let builder = self.builder.borrow();
        match self.first_mistake.get() {
            Some(error) => Err(error.clone()),
            None => Plan::new(&self.context, builder.program.clone()),
        }
    }

    /// Runs `build` unless the graph has a mistake already, and keeps the mistake that it finds.
    #[track_caller]
    pub(super) fn record(
        &self,
        name: &'static str,
        operands: &[Node<'_>],
        build: impl FnOnce(&mut Builder) -> Result<Id>,
    ) -> Node<'_> {
        let origin = Origin { name, caller: Location::caller() };
        let mut id = NOTHING;
        if self.admits(origin, operands) {
            let built = build(&mut self.builder.borrow_mut());
            built.map_or_else(|error| self.fail(origin, operands, error), |built| id = built);
        }
        Node { graph: self, id }
    }

    fn admits(&self, origin: Origin, operands: &[Node<'_>]) -> bool {
        if !operands.iter().all(|node| std::ptr::eq(node.graph, self)) {
            self.fail(origin, operands, mistake("a node belongs to another graph"));
        }
        self.builder.borrow_mut().origin = origin;
        self.first_mistake.get().is_none()
    }

    #[cold]
    fn fail(&self, Origin { name, caller }: Origin, operands: &[Node<'_>], error: Error) {
        self.first_mistake.get_or_init(|| {
            let shapes: Vec<_> = operands.iter().map(Node::describe).collect();
            let of = if shapes.is_empty() { "" } else { " of " };
            error.about(format_args!("{name}{of}{} at {caller}", shapes.join(" and ")))
        });
    }
}

impl<'g> Node<'g> {
    /// The graph that it belongs to.
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    /// The sizes of its axes. A node that follows a mistake has none.
    pub fn shape(self) -> Vec<Size> {
        let builder = self.graph.builder.borrow();
        builder.program.values.get(self.id).map_or(Vec::new(), |value| value.shape.clone())
    }

    /// The size of one axis. To ask for one that does not exist is a mistake in the graph, and
    /// gives 1.
    #[track_caller]
    pub fn size(self, axis: isize) -> Size {
        let mut size = Size::Fixed(1);
        let _ = self.derive("size", |builder, id| {
            size = builder[id].shape[builder.axis(id, axis)?];
            Ok(id)
        });
        size
    }

    /// Records an operation on this node alone.
    #[track_caller]
    pub(super) fn derive(
        self,
        name: &'static str,
        build: impl FnOnce(&mut Builder, Id) -> Result<Id>,
    ) -> Self {
        self.graph.record(name, &[self], |builder| build(builder, self.id))
    }

    fn describe(&self) -> String {
        self.graph.builder.borrow().describe(&self.shape())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Graph")
            .field("first_mistake", &self.first_mistake.get())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Node{}", self.describe())
    }
}
