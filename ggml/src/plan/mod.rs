//! Planning a graph once, and running it many times.

mod aliasing;
mod arena;
mod bind;
mod fuse;
mod inputs;
mod lower;
mod pass;
mod report;

use std::fmt;
use std::sync::Arc;

use self::bind::Bindings;
use self::inputs::{Inputs, check_kind, find};
use self::lower::Lowering;
use self::report::Record;
use crate::graph::program::{Op, Origin, Program, Value};
use crate::state::Schema;
use crate::steps::{Step, Workspace};
use crate::{Context, Element, Error, Result, Size};

pub use pass::Pass;
pub use report::StepTime;

/// A [`Graph`](crate::Graph) that is ready to run, with any sizes for its [`Dim`](crate::Dim)s.
///
/// It computes only what leads to an output or a state. Chains of elementwise operations run in one
/// sweep, products of the same rows run together, and intermediates share one arena, in place where
/// they can. It keeps its tensors alive. The [crate's documentation](crate) has an example.
pub struct Plan {
    context: Context,
    program: Program,
    schema: Arc<Schema>,
    steps: Vec<Box<dyn Step>>,
    /// One for each step.
    records: Vec<Record>,
    bindings: Bindings,
    workspace: Workspace,
    /// An operation that limits each pass to one sequence.
    single_sequence_op: Option<Origin>,
    has_outputs: bool,
    is_profiling: bool,
}

impl Plan {
    pub(crate) fn new(context: &Context, mut program: Program) -> Result<Self> {
        program.token_axis = program.token_axis.or_else(|| self_attention_axis(&program.values));
        let schema = Arc::new(Schema::new(context, &program.caches, &program.recurrences)?);
        let readers = fuse::count_readers(&program);
        let groups = fuse::groups(&program.values, &readers);

        let mut lowering = Lowering::new(&program, &schema);
        let (steps, accesses): (_, Vec<_>) =
            groups.iter().map(|group| lowering.lower(group)).unzip();
        // The last ports are those of the outputs.
        program.outputs.iter().for_each(|&(_, id)| _ = lowering.port(id, 0));
        let inputs = Inputs::new(&program, &readers);
        let bindings = Bindings::new(&program, inputs, lowering.ports, accesses)?;
        let records = groups.into_iter().map(Record::new).collect();

        Ok(Self {
            context: context.clone(),
            single_sequence_op: program.attention_across_sequences(&readers),
            program,
            schema,
            steps,
            records,
            bindings,
            workspace: Workspace::default(),
            has_outputs: false,
            is_profiling: false,
        })
    }

    /// Copies in the values of an input, which keeps them until it is set again. Their number
    /// decides the size of its `Dim`.
    pub fn set<T: Element>(&mut self, name: &str, values: &[T]) -> Result<()> {
        self.bindings.inputs.set(&self.program, name, T::KIND, bytemuck::cast_slice(values))
    }

    /// Gives the size of a `Dim` that the inputs cannot decide, as when one has two `Dim`s. It
    /// holds until it is set again.
    pub fn set_dim(&mut self, name: &str, size: usize) -> Result<()> {
        self.bindings.inputs.set_dim(&self.program, name, size)
    }

    /// Computes the outputs. If the graph has a token axis, all of it is one new sequence.
    pub fn run(&mut self) -> Result<()> {
        self.pass().run()
    }

    /// Starts to describe a run that has several sequences, keeps their states or can be cancelled.
    pub fn pass(&mut self) -> Pass<'_> {
        Pass::new(self)
    }

    /// The values of an output in the last run, the last axis contiguous.
    pub fn get<T: Element>(&self, name: &str) -> Result<&[T]> {
        let (index, value) = self.output(name)?;
        check_kind(name, value, T::KIND)?;
        Ok(bytemuck::cast_slice(self.bindings.output(index, self.program.outputs.len())))
    }

    /// The shape of an output in the last run.
    pub fn shape(&self, name: &str) -> Result<Vec<usize>> {
        let (_, value) = self.output(name)?;
        Ok(value.shape.iter().map(|size| size.resolve(self.bindings.dims())).collect())
    }

    /// The size of the arena that holds the intermediates and the outputs. It grows with the largest
    /// run so far; before the first, every `Dim` counts as 0.
    pub fn arena_bytes(&self) -> usize {
        self.bindings.arena_bytes()
    }

    pub(crate) fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn output(&self, name: &str) -> Result<(usize, &Value)> {
        let index = find(&self.program.outputs, "output", name)?;
        if !self.has_outputs {
            return Err(Error::invalid_input(format!(
                "output `{name}` has no values until a run succeeds"
            )));
        }
        Ok((index, &self.program.values[self.program.outputs[index].1]))
    }
}

fn self_attention_axis(values: &[Value]) -> Option<Size> {
    let is_self_attention = |value: &&Value| {
        matches!(value.op, Op::Attend { .. }) && values[value.inputs[1]].shape[0] == value.shape[0]
    };
    values.iter().find(is_self_attention).map(|value| value.shape[0])
}

impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Plan")
            .field("steps", &self.steps.len())
            .field("arena_bytes", &self.arena_bytes())
            .finish_non_exhaustive()
    }
}
