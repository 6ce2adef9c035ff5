//! Loading weights, compiling a program and running it.

use std::sync::Arc;
use std::time::Duration;

use super::{Sequence, StateLayout};
use crate::ir::Program;
use crate::ir::fusion::FusedGroup;
use crate::memory::Memory;
use crate::tensor::TensorSpec;
use crate::{Cancel, Gguf, LoadOptions, Result, Tensor};

/// A device that programs run on.
pub(crate) trait Backend: Send + Sync {
    /// Makes tensors, whose rows are known to be whole blocks. `file` is where they all come from,
    /// if they do.
    fn load(
        &self,
        specs: &[TensorSpec<'_>],
        file: Option<&Gguf>,
        options: &LoadOptions,
    ) -> Result<Vec<Tensor>>;

    /// Lowers each group to one step, in order.
    fn compile(
        self: Arc<Self>,
        program: &Program,
        groups: &[FusedGroup],
    ) -> Result<Box<dyn Executable>>;
}

/// A program that a back end has compiled, with its arena.
pub(crate) trait Executable: Send + Sync {
    /// Where it expects each part of a sequence's state.
    fn state_layout(&self) -> &Arc<StateLayout>;

    /// Runs every step. It writes KV pages only past each sequence's position, and never writes the
    /// current recurrent state, so that a failure changes no sequence.
    fn run(&mut self, pass: PassData<'_>) -> Result<()>;

    /// One of the program's outputs, after a run that succeeded.
    fn output(&self, index: usize) -> &[f32];

    fn arena_bytes(&self) -> usize;

    /// Frees the arena and the outputs in it, and says how many bytes have gone.
    fn release(&mut self) -> usize;
}

/// All that one pass is given.
pub(crate) struct PassData<'a> {
    /// The program that was compiled.
    pub program: &'a Program,
    /// The size of each `Dim`.
    pub dims: &'a [usize],
    /// In the order of [`Program::inputs`]. Each may be longer than its values.
    pub inputs: &'a [Memory],
    /// In their order on the token axis.
    pub sequences: &'a [Sequence<'a>],
    pub cancel: Option<&'a Cancel>,
    /// One for each step, if the plan is being profiled.
    pub timings: Option<&'a mut [Timing]>,
}

/// How often a step has run, and how long that took.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    pub runs: u64,
    pub time: Duration,
}

impl Timing {
    pub fn add(&mut self, time: Duration) {
        self.runs += 1;
        self.time += time;
    }
}
