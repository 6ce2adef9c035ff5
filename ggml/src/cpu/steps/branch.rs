//! The weights and the outputs of a product step.

use super::Port;
use super::chain::Chain;
use crate::cpu::weights::Packed;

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
    pub chain: Chain,
}

impl Branch {
    pub(super) fn factors(&self) -> impl Iterator<Item = &Factor> {
        [&self.main].into_iter().chain(&self.partner)
    }
}
