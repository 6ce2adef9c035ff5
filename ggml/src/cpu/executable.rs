//! A program as a list of steps, and the loop that runs them.

use std::sync::Arc;
use std::time::Instant;

use super::bind::Bindings;
use super::device::Cpu;
use super::lower::Lowering;
use super::steps::{Step, StepContext, StepRunner, Workspace};
use crate::backend::{Executable, PassData, StateLayout};
use crate::ir::fusion::FusedGroup;
use crate::ir::{Origin, Program};
use crate::{Cancel, Error, ErrorKind, Result};

pub(crate) struct CpuExecutable {
    cpu: Arc<Cpu>,
    /// Each with the call that its errors name.
    steps: Vec<(Box<dyn Step>, Origin)>,
    bindings: Bindings,
    state: Arc<StateLayout>,
    workspace: Workspace,
}

impl CpuExecutable {
    pub fn new(
        cpu: Arc<Cpu>,
        program: &Program,
        groups: &[FusedGroup],
        state: Arc<StateLayout>,
    ) -> Result<Self> {
        let mut lowering = Lowering::new(&cpu, program, &state);
        let (mut steps, mut accesses) = (Vec::new(), Vec::new());
        for group in groups {
            let origin = group.origin(program);
            let (step, access) = lowering.lower(group).map_err(|error| error.about(origin))?;
            steps.push((step, origin));
            accesses.push(access);
        }
        let bindings = Bindings::new(program, lowering.ports, accesses)?;
        Ok(Self { cpu, steps, bindings, state, workspace: Workspace::default() })
    }
}

impl Executable for CpuExecutable {
    fn state_layout(&self) -> &Arc<StateLayout> {
        &self.state
    }

    fn run(&mut self, pass: PassData<'_>) -> Result<()> {
        let PassData { program, dims, inputs, sequences, cancel, mut timings } = pass;
        let matrices = self.bindings.bind(program, dims, inputs)?;
        let context = &StepContext { tier: self.cpu.kernels.tier, dims, matrices, sequences };
        self.cpu.lead(|pool| {
            let mut run = StepRunner { context, pool, workspace: &mut self.workspace };
            for (index, (step, origin)) in self.steps.iter().enumerate() {
                if cancel.is_some_and(Cancel::is_cancelled) {
                    return Err(Error::new(ErrorKind::Cancelled, "the pass was cancelled"));
                }
                let timer = timings.as_mut().map(|timings| (&mut timings[index], Instant::now()));
                step.run(&mut run).map_err(|error| error.about(origin))?;
                if let Some((timing, start)) = timer {
                    timing.add(start.elapsed());
                }
            }
            Ok(())
        })
    }

    fn output(&self, index: usize) -> &[f32] {
        self.bindings.output(index)
    }

    fn arena_bytes(&self) -> usize {
        self.bindings.arena_bytes()
    }

    fn release(&mut self) -> usize {
        self.bindings.release() + self.workspace.release()
    }
}
