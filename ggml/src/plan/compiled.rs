//! A compiled graph, with its inputs and outputs.

use std::fmt;
use std::sync::Arc;

use super::inputs::{Inputs, check_kind, find};
use super::signature::StateSignature;
use crate::backend::{Executable, Timing};
use crate::ir::fusion::{self, FusedGroup};
use crate::ir::{Op, Origin, Program, Value};
use crate::{Context, Element, Error, Result, Size};

/// A [`Graph`](crate::Graph) that is ready to run, with any sizes for its [`Dim`](crate::Dim)s.
///
/// It computes only what leads to an output or a state. Chains of elementwise operations run in one
/// sweep, products of the same rows run together, and intermediates share one arena, in place where
/// they can. It keeps its tensors alive. The [crate's documentation](crate) has an example.
pub struct Plan {
    pub(super) program: Program,
    /// What each step computes.
    pub(super) groups: Vec<FusedGroup>,
    pub(super) executable: Box<dyn Executable>,
    pub(super) signature: Arc<StateSignature>,
    /// An operation that limits each pass to one sequence.
    pub(super) single_sequence_op: Option<Origin>,
    pub(super) inputs: Inputs,
    /// The size of each `Dim` in the last run, if that succeeded.
    pub(super) output_dims: Option<Vec<usize>>,
    /// One for each step, while it is being profiled.
    pub(super) timings: Option<Vec<Timing>>,
}

impl Plan {
    pub(crate) fn new(context: &Context, mut program: Program) -> Result<Self> {
        program.token_axis = program.token_axis.or_else(|| self_attention_axis(&program.values));
        let readers = fusion::count_readers(&program);
        let groups = fusion::groups(&program.values, &readers);
        let executable = context.backend().compile(&program, &groups)?;
        Ok(Self {
            signature: Arc::new(StateSignature::new(context, &program, executable.state_layout())),
            executable,
            single_sequence_op: program.attention_across_sequences(&readers),
            inputs: Inputs::new(&program, &readers),
            output_dims: None,
            timings: None,
            program,
            groups,
        })
    }

    /// Copies in the values of an input, which keeps them until it is set again. Their number
    /// decides the size of its `Dim`.
    pub fn set<T: Element>(&mut self, name: &str, values: &[T]) -> Result<()> {
        self.inputs.set(&self.program, name, T::KIND, bytemuck::cast_slice(values))
    }

    /// Gives the size of a `Dim` that the inputs cannot decide, as when one has two `Dim`s. It
    /// holds until it is set again.
    pub fn set_dim(&mut self, name: &str, size: usize) -> Result<()> {
        self.inputs.set_dim(&self.program, name, size)
    }

    /// The values of an output in the last run, the last axis contiguous.
    pub fn get<T: Element>(&self, name: &str) -> Result<&[T]> {
        let (index, value, _) = self.output(name)?;
        check_kind(name, value, T::KIND)?;
        Ok(bytemuck::cast_slice(self.executable.output(index)))
    }

    /// The shape of an output in the last run.
    pub fn shape(&self, name: &str) -> Result<Vec<usize>> {
        let (_, value, dims) = self.output(name)?;
        Ok(value.shape.iter().map(|size| size.resolve(dims)).collect())
    }

    /// The size of the arena that holds the intermediates and the outputs. It grows with the largest
    /// run so far; before the first, every `Dim` counts as 0.
    pub fn arena_bytes(&self) -> usize {
        self.executable.arena_bytes()
    }

    /// Frees the arena, and the experts that it has [read from a file](Context::load_experts), and
    /// says how many bytes they were. The outputs are lost, and the next run takes what it needs.
    pub fn release_memory(&mut self) -> usize {
        self.output_dims = None;
        let experts = self.program.values.iter().map(|value| match &value.op {
            Op::Linear(weights) => weights.tensor.release(),
            _ => 0,
        });
        experts.sum::<usize>() + self.executable.release()
    }

    /// An output's index and value, and the sizes of the run that computed it.
    fn output(&self, name: &str) -> Result<(usize, &Value, &[usize])> {
        let index = find(&self.program.outputs, "output", name)?;
        let Some(dims) = &self.output_dims else {
            return Err(Error::invalid_input(format!(
                "output `{name}` has no values until a run succeeds"
            )));
        };
        Ok((index, &self.program.values[self.program.outputs[index].1], dims))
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
            .field("steps", &self.groups.len())
            .field("arena_bytes", &self.arena_bytes())
            .finish_non_exhaustive()
    }
}
