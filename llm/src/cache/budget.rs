//! How much memory the KV cache may take.

use bytesize::ByteSize;

use crate::resources::SystemMemory;
use crate::{Error, ErrorKind, Gpu, Result};

/// Unless a budget is given, idle prefixes get no more than this.
const MOST_IDLE_BYTES: u64 = 8 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Budget {
    /// No pass may take the pool beyond this.
    pub most: u64,
    /// Beyond this, idle prefixes are evicted.
    pub idle: u64,
}

impl Budget {
    pub fn of(bytes: u64) -> Self {
        Self { most: bytes, idle: bytes }
    }

    /// The default for a model whose weights have been loaded.
    pub fn from_system(weight_bytes: u64, gpu: Option<&Gpu>) -> Self {
        let unknown = SystemMemory { total: usize::MAX as u64 / 2, available: 1 << 30 };
        let own_memory = gpu.filter(|gpu| !gpu.shares_memory()).map(Gpu::memory_bytes);
        Self::within(&SystemMemory::of_process().unwrap_or(unknown), weight_bytes, own_memory)
    }

    /// What may be refused depends only on the machine, and not on what else it is running. What is
    /// kept idle does, so that it pushes nothing else out.
    fn within(memory: &SystemMemory, weight_bytes: u64, gpu_bytes: Option<u64>) -> Self {
        // Weights that are mapped, or on a GPU, may be larger than the memory.
        let beside_weights = |total: u64| total.saturating_sub(weight_bytes).max(total / 4);
        let most = beside_weights(memory.total) / 4 * 3;
        let spare = match gpu_bytes {
            Some(total) => beside_weights(total),
            None => memory.available.min(most),
        };
        Self { most: most.max(gpu_bytes.unwrap_or(0)), idle: (spare / 2).min(MOST_IDLE_BYTES) }
    }

    pub fn check(&self, needed: u64) -> Result<()> {
        if needed <= self.most {
            return Ok(());
        }
        let message = format!(
            "the sessions in use would take {} of KV cache, but the budget (cache-memory) is {}; \
             drop a session, or raise the budget",
            ByteSize(needed),
            ByteSize(self.most)
        );
        Err(Error::new(ErrorKind::OutOfMemory, message))
    }

    /// The most tokens, up to `context_size`, for which `bytes` fits.
    pub fn tokens(&self, context_size: usize, bytes: impl Fn(usize) -> u64) -> usize {
        let (mut low, mut high) = (0, context_size);
        while low < high {
            let middle = low + (high - low).div_ceil(2);
            (low, high) =
                if bytes(middle) <= self.most { (middle, high) } else { (low, middle - 1) };
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;

    fn megabytes(total: u64, available: u64, weights: u64, gpu: Option<u64>) -> [u64; 2] {
        let memory = SystemMemory { total: total * MB, available: available * MB };
        let budget = Budget::within(&memory, weights * MB, gpu.map(|size| size * MB));
        [budget.most / MB, budget.idle / MB]
    }

    #[test]
    fn the_default_leaves_room_for_the_weights_and_for_other_programs() {
        assert_eq!(megabytes(2000, 1500, 400, None), [1200, 600]);
        assert_eq!(megabytes(2000, 100, 400, None), [1200, 50]);
        assert_eq!(megabytes(2000, 1500, 9000, None), [375, 187]);
        assert_eq!(megabytes(2000, 100, 1000, Some(8000)), [8000, 3500]);
    }

    #[test]
    fn the_token_limit_is_the_last_that_fits() {
        let limit = |budget| Budget::of(budget).tokens(100, |tokens| 10 * tokens as u64);
        assert_eq!([9, 10, 579, 1000, u64::MAX].map(limit), [0, 1, 57, 100, 100]);
    }
}
