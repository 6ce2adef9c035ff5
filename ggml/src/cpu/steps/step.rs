//! The trait of a step, and what it runs with.

use super::{StepContext, schedule};
use crate::Result;
use crate::cpu::threads::ThreadPool;
use crate::memory::Memory;

pub(crate) trait Step: Send + Sync {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()>;
}

/// Memory and lists that steps use in turn, kept so that a pass allocates nothing.
#[derive(Default)]
pub(crate) struct Workspace {
    /// What a step's first parallel loop leaves for its second, such as quantised inputs.
    pub(super) memory: Memory,
    pub(super) linear: schedule::linear::Schedule,
    pub(super) attention: schedule::attention::AttentionBuffers,
}

impl Workspace {
    /// Frees it all, and says about how many bytes that was.
    pub fn release(&mut self) -> usize {
        std::mem::take(self).memory.len()
    }
}

/// What a step runs with on the calling thread, from where it starts its parallel loops.
pub(crate) struct StepRunner<'a> {
    pub context: &'a StepContext<'a>,
    pub pool: &'a mut ThreadPool,
    pub workspace: &'a mut Workspace,
}
