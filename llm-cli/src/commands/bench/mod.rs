//! `bench`: prefill and decode speed on random tokens, as llama-bench measures them.

mod workload;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use serde::Serialize;
use siskin_llm::Model;

use self::workload::Workload;
use crate::gpus::{self, Description};
use crate::options::{Format, Hardware, ModelOptions, WrongUsage};
use crate::terminal::progress;

#[derive(clap::Args)]
#[command(
    mut_arg("ctx_size", |arg| arg.help("The context size [default: what the longest test needs]")),
    after_help = "Example:\n  llm-cli bench -m model.gguf -p 512 -n 128 -d 0,4096"
)]
pub struct Args {
    /// Prompt lengths to time; 0 skips the test
    #[arg(short = 'p', long, value_name = "N,...", value_delimiter = ',', default_value = "512")]
    n_prompt: Vec<usize>,

    /// Numbers of generated tokens to time; 0 skips the test
    #[arg(short = 'n', long, value_name = "N,...", value_delimiter = ',', default_value = "128")]
    n_gen: Vec<usize>,

    /// Tokens already in the context when a test starts
    #[arg(short = 'd', long, value_name = "N,...", value_delimiter = ',', default_value = "0")]
    n_depth: Vec<usize>,

    /// Numbers of sequences to generate together; the speed is their total
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    parallel: Vec<usize>,

    /// How many times to run each test
    #[arg(short, long, value_name = "N", default_value = "5")]
    repetitions: NonZeroUsize,

    /// Skip the untimed run that comes first
    #[arg(long)]
    no_warmup: bool,

    /// Also show where the time goes, by operation
    #[arg(long)]
    profile: bool,

    /// How to print the results
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    model: ModelOptions,
}

/// One of the first two counts is 0. The names here and in `Row` are llama-bench's.
#[derive(Clone, Copy, Serialize)]
struct Test {
    n_prompt: usize,
    n_gen: usize,
    n_depth: usize,
    n_parallel: usize,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    test: Test,
    n_threads: usize,
    n_ubatch: usize,
    kernels: &'a str,
    device: String,
    n_gpu_layers: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_gpu_tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gpu: Option<Description>,
    avg_ts: f64,
    stddev_ts: f64,
    samples_ts: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    profile: Vec<Operation>,
}

/// The steps of one name, in an average repetition.
#[derive(Serialize)]
struct Operation {
    name: String,
    runs: u64,
    ms: f64,
}

pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    let tests = args.tests();
    let longest = tests.iter().map(|test| test.context_size()).max();
    let longest = longest.ok_or(WrongUsage("-p 0 and -n 0 leave nothing to time"))?;
    let size = args.model.context_size().unwrap_or(longest);
    ensure!(
        longest <= size,
        "a test needs {longest} tokens, but the context holds {size} (see -c)"
    );
    let builder = args.model.builder(hardware).context_size(size);
    let model = builder.open(args.model.file.path()?)?;

    let mut out = io::stdout();
    let rows = tests.into_iter().map(|test| args.measure(&model, test));
    if args.output == Format::Json {
        let rows: Vec<Row> = rows.collect::<Result<_>>()?;
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&rows)?)?);
    }
    if let Some((gpu, placement)) = model.gpu().zip(gpus::placement(&model)) {
        writeln!(out, "GPU: {placement}; {}", gpu.driver())?;
    }
    writeln!(out, "{:<16} {:<12} {:>7} {:>12}", "test", "kernels", "threads", "tokens/s")?;
    for row in rows {
        row?.print(&mut out)?;
    }
    Ok(())
}

impl Args {
    fn tests(&self) -> Vec<Test> {
        let prompts = self.n_prompt.iter().map(|&tokens| (tokens, 0, 1));
        let together = |&tokens| self.parallel.iter().map(move |&count| (0, tokens, count));
        let counts = prompts.chain(self.n_gen.iter().flat_map(together));
        let at_depth = |&n_depth| {
            counts.clone().map(move |(n_prompt, n_gen, n_parallel)| Test {
                n_prompt,
                n_gen,
                n_depth,
                n_parallel,
            })
        };
        self.n_depth.iter().flat_map(at_depth).filter(|test| test.tokens() > 0).collect()
    }

    fn measure<'a>(&self, model: &'a Model, test: Test) -> Result<Row<'a>> {
        let repetitions = self.repetitions.get();
        let bar = progress::steps(repetitions).with_message(test.name());
        bar.tick();
        let mut workload = Workload::new(model, test)?;
        if !self.no_warmup {
            workload.run(Test { n_gen: test.n_gen.min(1), ..test })?;
        }
        model.set_profiling(self.profile);

        let mut samples = Vec::new();
        for _ in 0..repetitions {
            workload.rewind(test.n_depth);
            let started = Instant::now();
            workload.run(test)?;
            samples
                .push((test.tokens() * test.n_parallel) as f64 / started.elapsed().as_secs_f64());
            bar.inc(1);
        }
        let mean = samples.iter().sum::<f64>() / repetitions as f64;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        Ok(Row {
            test,
            n_threads: model.threads(),
            n_ubatch: model.batch_size(),
            kernels: model.kernels(),
            device: model.device().to_string(),
            n_gpu_layers: model.gpu_layers(),
            min_gpu_tokens: model.min_gpu_tokens(),
            gpu: model.gpu().map(Description::from),
            avg_ts: mean,
            stddev_ts: (squares / (repetitions - 1).max(1) as f64).sqrt(),
            samples_ts: samples,
            profile: operations(model, repetitions),
        })
    }
}

impl Test {
    fn tokens(self) -> usize {
        self.n_prompt + self.n_gen
    }

    fn tokens_a_pass(self) -> usize {
        self.n_prompt.max(self.n_parallel)
    }

    /// A batch also chooses a token to follow the last that it reads.
    fn context_size(self) -> usize {
        self.n_depth.saturating_add(self.tokens()).saturating_add(usize::from(self.n_parallel > 1))
    }

    fn name(self) -> String {
        let kind = if self.n_prompt > 0 { "pp" } else { "tg" };
        let depth = if self.n_depth > 0 { format!(" @ d{}", self.n_depth) } else { String::new() };
        let times =
            if self.n_parallel > 1 { format!(" x {}", self.n_parallel) } else { String::new() };
        format!("{kind}{}{times}{depth}", self.tokens())
    }
}

/// The slowest first.
fn operations(model: &Model, repetitions: usize) -> Vec<Operation> {
    let mut totals = BTreeMap::<String, (u64, f64)>::new();
    for step in model.profile().iter().filter(|step| step.runs() > 0) {
        let (runs, seconds) = totals.entry(step.name().into()).or_default();
        *runs += step.runs();
        *seconds += step.time().as_secs_f64();
    }
    let average = |(name, (runs, seconds)): (String, (u64, f64))| Operation {
        name,
        runs: runs / repetitions as u64,
        ms: seconds * 1e3 / repetitions as f64,
    };
    let mut operations: Vec<Operation> = totals.into_iter().map(average).collect();
    operations.sort_by(|a, b| b.ms.total_cmp(&a.ms));
    operations
}

impl Row<'_> {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { kernels, n_threads, avg_ts, stddev_ts, .. } = self;
        let name = self.test.name();
        let on_cpu = self.min_gpu_tokens.is_none_or(|least| self.test.tokens_a_pass() < least);
        let kernels = if on_cpu { kernels } else { &*self.device };
        writeln!(out, "{name:<16} {kernels:<12} {n_threads:>7} {avg_ts:>12.2} ± {stddev_ts:.2}")?;
        let total: f64 = self.profile.iter().map(|operation| operation.ms).sum();
        for Operation { name, runs, ms } in &self.profile {
            writeln!(out, "  {:5.1}% {ms:10.3} ms {runs:7} x  {name}", 100.0 * ms / total)?;
        }
        Ok(())
    }
}
