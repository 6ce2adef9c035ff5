//! What a trial has timed, and the use of the GPU that follows from it.

use serde::{Deserialize, Serialize};

/// The length of the prompt that is timed.
pub(super) const PROMPT_TOKENS: usize = 128;

/// Devices are compared on a request with so many tokens of prompt and of answer.
const TYPICAL_REQUEST: (f64, f64) = (512.0, 128.0);

/// Timings are noisy, so the GPU must take less than this share of the CPU's time.
const WORTHWHILE: f64 = 0.95;

/// Fewer tokens than this are drafts or a few sequences' decode, which reads weights as one does.
const SHORTEST_PROMPT: usize = 16;

/// The time of one pass of a trial's layers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PassTimes {
    pub prefill_ms: f64,
    pub decode_ms: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Timings {
    pub cpu: PassTimes,
    pub gpu: PassTimes,
}

/// What `auto` does with a GPU that works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Never,
    /// For passes of at least this many tokens.
    Prefill(usize),
    Always,
}

impl PassTimes {
    fn request_ms(self) -> f64 {
        let (prompt, answer) = TYPICAL_REQUEST;
        self.prefill_ms * prompt / PROMPT_TOKENS as f64 + self.decode_ms * answer
    }
}

impl Timings {
    /// The time of a typical request with the GPU's help. Only where memory is shared can the CPU
    /// decode from the GPU's weights.
    pub fn request_ms(self, shares_memory: bool) -> f64 {
        let on_cpu = if shares_memory { self.cpu.decode_ms } else { f64::INFINITY };
        PassTimes { decode_ms: self.gpu.decode_ms.min(on_cpu), ..self.gpu }.request_ms()
    }

    pub fn best_use(self, shares_memory: bool) -> Use {
        let Self { cpu, gpu } = self;
        if self.request_ms(shares_memory) >= WORTHWHILE * cpu.request_ms() {
            return Use::Never;
        }
        if !shares_memory || gpu.decode_ms <= cpu.decode_ms {
            return Use::Always;
        }
        // Where the lines from one token to a whole prompt cross.
        let (loss, gain) = (gpu.decode_ms - cpu.decode_ms, cpu.prefill_ms - gpu.prefill_ms);
        let tokens = 1.0 + (PROMPT_TOKENS - 1) as f64 * loss / (loss + gain);
        Use::Prefill((tokens.ceil() as usize).max(SHORTEST_PROMPT))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_gets_the_passes_that_it_is_faster_at() {
        let best = |prefill_ms, decode_ms, shares_memory| {
            let cpu = PassTimes { prefill_ms: 400.0, decode_ms: 10.0 };
            Timings { cpu, gpu: PassTimes { prefill_ms, decode_ms } }.best_use(shares_memory)
        };
        for shares_memory in [false, true] {
            assert_eq!(best(40.0, 2.0, shares_memory), Use::Always);
            assert_eq!(best(4000.0, 9.0, shares_memory), Use::Never);
            assert_eq!(best(395.0, 9.9, shares_memory), Use::Never);
        }
        assert_eq!(best(100.0, 12.0, true), Use::Prefill(SHORTEST_PROMPT));
        assert_eq!(best(200.0, 210.0, true), Use::Prefill(65));
        assert_eq!(best(100.0, 12.0, false), Use::Always);
        assert_eq!(best(100.0, 30.0, false), Use::Never);
    }
}
