//! The weights and the outputs of a product step.

use super::Port;
use super::chain::Chain;
use crate::cpu::weights::Packed;

/// One output. Its chain may take in a partner: that is how `act(gate) * up` never reaches memory.
pub(crate) struct Branch {
    pub main: Factor,
    pub partner: Option<Factor>,
    pub output: Port,
}

/// Weights, and what is done to their results.
pub(crate) struct Factor {
    pub weights: Packed,
    pub chain: Chain,
}

impl Branch {
    pub(super) fn factors(&self) -> impl Iterator<Item = &Factor> {
        [&self.main].into_iter().chain(&self.partner)
    }
}
