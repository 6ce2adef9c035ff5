//! Runs a few of a model's own layers on the CPU and on a GPU, compares the logits, and times both.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use siskin_ggml::{Cancel, Context, Gguf, LoadOptions};

use super::fit::{fewer_layers, layers_that_fit};
use super::listing::{Facts, Gpu};
use super::timings::{PROMPT_TOKENS, PassTimes, Timings};
use crate::network::{Loading, Network, NetworkSpec, SequencePart, are_finite};
use crate::{ErrorKind, Result};

/// The tokens and the rows of logits of each pass that is compared. A prompt that ends inside a
/// tile, a few tokens and a single one each have kernels of their own.
const PASSES: [(usize, usize); 5] = [(37, 7), (5, 5), (1, 1), (1, 1), (1, 1)];

/// Some drivers are wrong in only one run of a few. Runs after the second stop once time is up.
const RUNS: usize = 8;
const TIME_FOR_EACH: Duration = Duration::from_millis(400);

/// How far a row of logits may be from the CPU's, as a share of its spread. Rounding activations to
/// eight bits moves it by a few percent, and a wrong kernel by most of its size.
const TYPICAL_ERROR: f32 = 0.15;
const WORST_ERROR: f32 = 0.5;

/// A timed trial has about this many bytes of layers, so that they do not fit in a cache.
const TIMED_BYTES: u64 = 192 << 20;

/// The name of each step that is the CPU's, in which a crash is no fault of the driver's.
pub(super) const ON_CPU: &str = "running on the CPU";

pub(crate) const NAN_LOGITS: &str = "its logits were NaN or infinite";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trial {
    pub gpu: Facts,
    /// The options that choose the kernels.
    pub variant: String,
    pub is_timed: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Finding {
    Works(Option<Timings>),
    Faulty(String),
    /// The trial could not be run, for a reason that is not the GPU's.
    Unknown(String),
}

/// What a trial runs with.
pub(super) struct Bench<'a> {
    pub file: &'a Gguf,
    pub cpu: &'a Context,
    pub open_gpu: &'a dyn Fn() -> Result<Context>,
    pub cancel: &'a Cancel,
    /// Hears of each step before it starts.
    pub announce: &'a dyn Fn(&str),
}

impl Trial {
    pub fn run(&self, bench: &Bench) -> Finding {
        (bench.announce)(ON_CPU);
        // The CPU's copy of the weights is freed before the GPU's is made.
        let (expected, cpu) = match self.on_cpu(bench) {
            Ok(reference) if are_finite(&reference.0) => reference,
            Ok(_) => return Finding::Unknown("the model's logits are NaN on the CPU too".into()),
            Err(error) => return Finding::Unknown(error.to_string()),
        };
        self.on_gpu(bench, &expected, cpu).unwrap_or_else(|error| match error.kind() {
            ErrorKind::Internal | ErrorKind::Unsupported => Finding::Faulty(error.to_string()),
            _ => Finding::Unknown(error.to_string()),
        })
    }

    fn on_cpu(&self, bench: &Bench) -> Result<(Vec<f32>, Option<PassTimes>)> {
        let bench = &Bench { announce: &|_| (bench.announce)(ON_CPU), ..*bench };
        let mut sample = self.load(bench, bench.cpu, 0)?;
        Ok((sample.logits()?, self.is_timed.then(|| sample.time()).transpose()?))
    }

    fn on_gpu(&self, bench: &Bench, expected: &[f32], cpu: Option<PassTimes>) -> Result<Finding> {
        (bench.announce)("opening the device");
        let context = (bench.open_gpu)()?;
        let (spec, memory) = (self.spec(bench.file)?, Gpu(self.gpu.clone()).memory_bytes());
        let mut layers = layers_that_fit(&spec, memory, PROMPT_TOKENS).max(1);
        let mut sample = loop {
            (bench.announce)("compiling");
            match self.load(bench, &context, layers) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && layers > 1 => {
                    layers = fewer_layers(layers);
                }
                loaded => break loaded?,
            }
        };

        let started = Instant::now();
        for _ in (0..RUNS).take_while(|&run| run < 2 || started.elapsed() < TIME_FOR_EACH) {
            let found = sample.logits()?;
            if let Some(fault) = compare(&found, expected, sample.vocabulary, spec.has_experts()) {
                return Ok(Finding::Faulty(fault));
            }
        }
        let timings = cpu.map(|cpu| sample.time().map(|gpu| Timings { cpu, gpu }));
        Ok(Finding::Works(timings.transpose()?))
    }

    fn spec<'a>(&self, file: &'a Gguf) -> Result<NetworkSpec<'a>> {
        let mut spec = NetworkSpec::read(file, Some(PROMPT_TOKENS))?;
        spec.cut_down(if self.is_timed { TIMED_BYTES } else { 0 });
        Ok(spec)
    }

    fn load<'a>(&self, bench: &'a Bench, context: &Context, layers: usize) -> Result<Sample<'a>> {
        let spec = self.spec(bench.file)?;
        let loading = Loading { options: LoadOptions::new().cancel(bench.cancel), observer: None };
        spec.load(context, layers, &loading)?;
        let (vocabulary, mut random) = (spec.vocabulary_size(), fastrand::Rng::with_seed(0));
        let tokens = (0..spec.context_size).map(|_| random.u32(..vocabulary as u32)).collect();
        Ok(Sample { network: spec.plan(context)?, tokens, vocabulary, bench })
    }
}

/// The cut-down network on one device.
struct Sample<'a> {
    network: Network,
    /// As many as a timed prompt has, unless the model has fewer positions.
    tokens: Vec<u32>,
    vocabulary: usize,
    bench: &'a Bench<'a>,
}

impl Sample<'_> {
    /// The logits of all the passes, end to end.
    fn logits(&mut self) -> Result<Vec<f32>> {
        let (mut state, mut logits) = (self.network.new_state(), Vec::new());
        for (count, wanted) in PASSES {
            let Some(tokens) = self.tokens.get(state.len()..state.len() + count) else { break };
            (self.bench.announce)("running");
            let part = SequencePart { state: &mut state, tokens, wanted };
            self.network.run(vec![part], Some(self.bench.cancel))?;
            logits.extend(self.network.logits()?);
        }
        Ok(logits)
    }

    fn time(&mut self) -> Result<PassTimes> {
        Ok(PassTimes { prefill_ms: self.best_ms(self.tokens.len())?, decode_ms: self.best_ms(1)? })
    }

    /// The first run also allocates and records, and the others let a GPU's clock rise.
    fn best_ms(&mut self, tokens: usize) -> Result<f64> {
        let (mut state, mut best, started) =
            (self.network.new_state(), Duration::MAX, Instant::now());
        for _ in (0..4 * RUNS).take_while(|&run| run < 2 || started.elapsed() < TIME_FOR_EACH) {
            (self.bench.announce)("timing");
            state.rewind(0);
            let part =
                SequencePart { state: &mut state, tokens: &self.tokens[..tokens], wanted: 1 };
            let start = Instant::now();
            self.network.run(vec![part], Some(self.bench.cancel))?;
            best = best.min(start.elapsed());
        }
        Ok(best.as_secs_f64() * 1e3)
    }
}

/// What is wrong with the GPU's logits, if anything is. Rounding can send a token to another expert,
/// so a model with experts is excused the odd row.
fn compare(found: &[f32], expected: &[f32], width: usize, has_experts: bool) -> Option<String> {
    if !are_finite(found) {
        return Some(NAN_LOGITS.into());
    }
    let errors = Vec::from_iter(found.chunks(width).zip(expected.chunks(width)).map(row_error));
    let (prompt, rest) = errors.split_at(PASSES[0].1.min(errors.len()));
    let (few, single) = rest.split_at(PASSES[1].1.min(rest.len()));
    let is_wrong = |errors: &[f32]| {
        let above = |limit| errors.iter().filter(|&&error| error > limit).count();
        2 * above(TYPICAL_ERROR) > errors.len() || !has_experts && above(WORST_ERROR) > 0
    };
    let kinds = [("a prompt", prompt), ("a few tokens", few), ("one token", single)];
    let (kind, _) = kinds.into_iter().find(|(_, errors)| is_wrong(errors))?;
    Some(format!("its logits for {kind} differed from the CPU's"))
}

fn row_error((found, expected): (&[f32], &[f32])) -> f32 {
    let mean = expected.iter().sum::<f32>() / expected.len() as f32;
    let spread: f32 = expected.iter().map(|value| (value - mean).powi(2)).sum();
    let error: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / spread.max(1e-6 * expected.len() as f32)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_passes_and_a_wrong_kernel_does_not() {
        let expected = Vec::from_iter((0..15 * 8).map(|index| (index as f32).sin()));
        let with = |rows: std::ops::Range<usize>, factor: f32, has_experts| {
            let mut found = expected.clone();
            found[8 * rows.start..8 * rows.end].iter_mut().for_each(|logit| *logit *= factor);
            compare(&found, &expected, 8, has_experts).unwrap_or_default()
        };
        assert_eq!(with(0..15, 1.05, false), "");
        assert_eq!(with(3..4, 0.0, true), "");
        assert!(with(3..4, 0.0, false).contains("a prompt"));
        assert!(with(7..12, 1.3, true).contains("a few tokens"));
        assert!(with(12..15, 1.3, true).contains("one token"));
        assert!(with(14..15, f32::NAN, true).contains("NaN"));
    }
}
