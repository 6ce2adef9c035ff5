//! The weights and the outputs of a product step.

use super::Port;
use super::chain::Chain;
use crate::Result;
use crate::cpu::threads::ThreadPool;
use crate::cpu::weights::{ExpertStack, Packed};

/// One output of the step. Its chain may read a second product, the partner, so that neither `gate`
/// nor `up` of `act(gate) * up` is written to memory.
pub(crate) struct Branch {
    pub main: Factor,
    pub partner: Option<Factor>,
    pub output: Port,
}

/// Weights, and the elementwise operations on their results.
pub(crate) struct Factor {
    pub weights: Packed,
    /// Where the experts come from, if `weights` has only their sizes.
    pub stack: Option<ExpertStack>,
    pub chain: Chain,
}

impl Branch {
    pub(super) fn factors(&self) -> impl Iterator<Item = &Factor> {
        [&self.main].into_iter().chain(&self.partner)
    }
}

/// Some experts that a step multiplies together, taken from the stacks that stay in their files.
pub(super) struct ExpertGroup {
    pub experts: Vec<usize>,
    /// For each branch, for each of its factors, those experts. A factor that is held whole has none.
    packed: Vec<Vec<Vec<Packed>>>,
}

impl ExpertGroup {
    pub fn fetch(branches: &[Branch], experts: Vec<usize>, pool: &mut ThreadPool) -> Result<Self> {
        let mut fetch = |factor: &Factor| match &factor.stack {
            Some(stack) => stack.fetch(&experts, pool),
            None => Ok(Vec::new()),
        };
        let packed = branches.iter().map(|branch| branch.factors().map(&mut fetch).collect());
        Ok(Self { packed: packed.collect::<Result<_>>()?, experts })
    }

    pub fn weights(&self, branch: usize, factor: usize, expert: usize) -> Option<&Packed> {
        self.packed[branch][factor].get(self.experts.iter().position(|&own| own == expert)?)
    }
}
