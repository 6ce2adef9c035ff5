//! Runs a few of a model's own layers on the CPU and on a GPU, compares the logits, and times both.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use siskin_ggml::{Cancel, Context, Gguf, LoadOptions};

use super::fit::{fewer_layers, layers_that_fit};
use super::listing::{Gpu, GpuInfo};
use super::reference::{PASSES, Reference};
use super::timings::{PROMPT_TOKENS, PassTimes, Timings};
use crate::network::{Loading, Network, NetworkSpec, SequencePart};
use crate::{ErrorKind, Result};

/// Some drivers are wrong in only one run of a few. Runs after the second stop once time is up.
const RUNS: usize = 8;
const TIME_FOR_EACH: Duration = Duration::from_millis(400);

/// A timed trial has about this many bytes of layers, so that they do not fit in a cache.
const TIMED_BYTES: u64 = 192 << 20;

/// The name of each step that is the CPU's, in which a crash is no fault of the driver's.
pub(super) const ON_CPU: &str = "running on the CPU";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trial {
    pub gpu: GpuInfo,
    /// The options that choose the kernels.
    pub variant: String,
    pub is_timed: bool,
    /// By name, for keys and for values.
    pub cache_types: [String; 2],
}

#[derive(Serialize, Deserialize)]
pub(super) enum Finding {
    Works(Option<Timings>),
    Faulty(String),
    /// The trial could not be run, for a reason that is not the GPU's.
    Unknown(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// Rounding errors grow with depth, so this takes only one layer of each kind.
    Comparing,
    /// The same layers, made to round differently.
    Noise,
    Timing,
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
        // The CPU's copy of the weights is freed before the GPU's is made.
        let (reference, cpu) = match self.on_cpu(bench) {
            Ok((Some(reference), cpu)) => (reference, cpu),
            Ok(_) => return Finding::Unknown("the model's logits are NaN on the CPU too".into()),
            Err(error) => return Finding::Unknown(error.to_string()),
        };
        self.on_gpu(bench, &reference, cpu).unwrap_or_else(|error| match error.kind() {
            ErrorKind::Internal | ErrorKind::Unsupported => Finding::Faulty(error.to_string()),
            _ => Finding::Unknown(error.to_string()),
        })
    }

    fn on_cpu(&self, bench: &Bench) -> Result<(Option<Reference>, Option<PassTimes>)> {
        let bench = &Bench { announce: &|_| (bench.announce)(ON_CPU), ..*bench };
        let nudged = self.load(bench, bench.cpu, Purpose::Noise)?.logits()?;
        let mut sample = self.load(bench, bench.cpu, Purpose::Comparing)?;
        let reference =
            Reference::new(sample.logits()?, &nudged, sample.row_len, sample.has_experts);
        drop(sample);
        let time = || self.load(bench, bench.cpu, Purpose::Timing)?.time();
        Ok((reference, self.is_timed.then(time).transpose()?))
    }

    fn on_gpu(
        &self,
        bench: &Bench,
        reference: &Reference,
        cpu: Option<PassTimes>,
    ) -> Result<Finding> {
        (bench.announce)("opening the device");
        let context = (bench.open_gpu)()?;
        let (mut sample, started) =
            (self.load(bench, &context, Purpose::Comparing)?, Instant::now());
        for _ in (0..RUNS).take_while(|&run| run < 2 || started.elapsed() < TIME_FOR_EACH) {
            if let Some(fault) = reference.fault_in(&sample.logits()?) {
                return Ok(Finding::Faulty(fault));
            }
        }
        drop(sample);
        let Some(cpu) = cpu else { return Ok(Finding::Works(None)) };
        let gpu = self.load(bench, &context, Purpose::Timing)?.time()?;
        Ok(Finding::Works(Some(Timings { cpu, gpu })))
    }

    /// Layers that a GPU has no room for stay with the CPU.
    fn load<'a>(
        &self,
        bench: &'a Bench,
        context: &Context,
        purpose: Purpose,
    ) -> Result<Sample<'a>> {
        let loading = Loading { options: LoadOptions::new().cancel(bench.cancel), observer: None };
        let (memory, mut most) = (Gpu(self.gpu.clone()).memory_bytes(), usize::MAX);
        loop {
            (bench.announce)("compiling");
            let mut spec = NetworkSpec::read(bench.file, Some(PROMPT_TOKENS))?
                .with_cache_types([self.cache_types[0].parse()?, self.cache_types[1].parse()?]);
            spec.cut_down(if purpose == Purpose::Timing { TIMED_BYTES } else { 0 });
            if purpose == Purpose::Noise {
                spec.nudge();
            }
            let layers = layers_that_fit(&spec, memory, PROMPT_TOKENS).min(most).max(1);
            match spec.load(context, layers, &loading).and_then(|()| spec.plan(context)) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && layers > 1 => {
                    most = fewer_layers(layers);
                }
                network => return Ok(Sample::new(network?, &spec, bench)),
            }
        }
    }
}

/// The cut-down network on one device.
struct Sample<'a> {
    network: Network,
    /// As many as a timed prompt has, unless the model has fewer positions.
    tokens: Vec<u32>,
    row_len: usize,
    has_experts: bool,
    bench: &'a Bench<'a>,
}

impl<'a> Sample<'a> {
    fn new(network: Network, spec: &NetworkSpec, bench: &'a Bench) -> Self {
        let (vocabulary, mut random) = (spec.vocabulary_size(), fastrand::Rng::with_seed(0));
        let tokens = (0..spec.context_size).map(|_| random.u32(..vocabulary as u32)).collect();
        Self { network, tokens, row_len: spec.output_len(), has_experts: spec.has_experts(), bench }
    }

    /// The logits of all the passes, end to end.
    fn logits(&mut self) -> Result<Vec<f32>> {
        let (mut state, mut logits) = (self.network.new_state(), Vec::new());
        for (count, wanted) in PASSES {
            let Some(tokens) = self.tokens.get(state.len()..state.len() + count) else { break };
            (self.bench.announce)("running");
            let part = SequencePart::new(&mut state, tokens, wanted);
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
            let part = SequencePart::new(&mut state, &self.tokens[..tokens], 1);
            let start = Instant::now();
            self.network.run(vec![part], Some(self.bench.cancel))?;
            best = best.min(start.elapsed());
        }
        Ok(best.as_secs_f64() * 1e3)
    }
}
