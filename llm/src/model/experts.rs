//! Whether a mixture of experts leaves its experts in the file, when no budget is given for them.

use crate::resources::SystemMemory;

/// The budget for the experts, unless the weights fit. `weights` is all that would be in the
/// system's memory, and `others` is what is not an expert.
pub(super) fn default_budget(memory: &SystemMemory, weights: u64, others: u64) -> Option<u64> {
    // Reading experts again is slow, so a model that fits at all is held whole. One that does not
    // leaves a third for the KV cache, and for the system to read the file through.
    (weights > memory.total / 8 * 7).then(|| (memory.available / 3 * 2).saturating_sub(others))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_model_that_does_not_fit_gets_a_budget() {
        let budget = |available, weights, others| {
            default_budget(&SystemMemory { total: 2400, available }, weights, others)
        };
        assert_eq!([budget(2400, 2100, 300), budget(30, 2100, 300)], [None; 2]);
        assert_eq!(budget(2400, 2101, 300), Some(1300));
        assert_eq!(budget(1500, 9000, 300), Some(700));
        assert_eq!(budget(1500, 9000, 3000), Some(0));
    }
}
