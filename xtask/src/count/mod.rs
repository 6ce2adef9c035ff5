//! Counts the instructions that a token costs on each Arm tier, and holds them to a budget.
//!
//! An emulator's clock says nothing of a phone's, but its count repeats, and shows a scalar fallback
//! or a wasteful loop anywhere in a pass. Each figure is the difference between two runs of
//! `llm-cli bench`, so that loading cancels out.

mod counter;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use self::counter::Counter;
use crate::{
    budgets::Budgets,
    build,
    cpus::{Arch, CPUS, Cpu},
    setup,
    shell::{Checked, command, in_parallel, summarize, work_folder},
};

const BUDGETS: &str = "xtask/budgets.txt";

struct Test {
    name: &'static str,
    weights: &'static [&'static str],
    /// The arguments of `bench`, up to a number of tokens.
    arguments: &'static str,
    tokens: [u64; 2],
}

const WEIGHTS: &[&str] = &["Q4_0", "Q4_K_M", "Q8_0"];
const TESTS: &[Test] = &[
    // Both lengths of a test must take the same GEMM, or their difference means little.
    Test { name: "prompt", weights: WEIGHTS, arguments: "-n 0 -p", tokens: [16, 32] },
    Test { name: "prompt@256", weights: &["Q4_0"], arguments: "-n 0 -p", tokens: [128, 256] },
    Test { name: "generate", weights: WEIGHTS, arguments: "-p 0 -n", tokens: [4, 12] },
    Test { name: "generate@128", weights: &["Q4_0"], arguments: "-p 0 -d 128 -n", tokens: [4, 12] },
];

#[derive(clap::Args)]
pub struct Args {
    /// Only these CPUs [default: one for each tier]
    #[arg(long = "cpu", value_name = "CPU", value_delimiter = ',', value_parser = Cpu::parser())]
    cpus: Vec<&'static Cpu>,

    /// Make the counts the new budgets
    #[arg(long)]
    write: bool,
}

struct Job<'a> {
    cpu: &'a Cpu,
    cli: PathBuf,
    weights: &'a str,
    test: &'a Test,
}

impl Job<'_> {
    fn label(&self) -> String {
        format!("{} {} {}", self.cpu.tier(), self.weights, self.test.name)
    }

    fn per_token(&self, counter: &Counter, models: &Path) -> Result<u64> {
        let count = |tokens: u64| {
            let (tier, arguments) = (self.cpu.tier(), self.test.arguments);
            let words =
                format!("bench --kernels {tier} -t 1 -r 1 --no-warmup {arguments} {tokens} -m");
            let mut program: Vec<OsString> = vec![self.cli.clone().into()];
            program.extend(words.split(' ').map(Into::into));
            program.push(models.join(format!("{}.gguf", self.weights)).into());
            counter.count(self.cpu, &program)
        };
        let [few, many] = self.test.tokens;
        let extra = count(many)?.checked_sub(count(few)?).context("more tokens cost less")?;
        Ok(extra / (many - few))
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut cpus = if args.cpus.is_empty() { CPUS.iter().collect() } else { args.cpus.clone() };
    cpus.dedup_by_key(|cpu| cpu.tier());
    let jobs = jobs(&cpus)?;
    let (counter, models) = (Counter::new()?, work_folder("count")?);
    command([&build::example("counted_model", None)?, &models]).args(WEIGHTS).run()?;

    let mut budgets = Budgets::read(BUDGETS)?;
    let counts = in_parallel(&jobs, |job| job.per_token(&counter, &models));
    let results = jobs.iter().zip(counts).map(|(job, count)| {
        let (label, count) = (job.label(), count.with_context(|| job.label())?);
        println!("{label:32} {count:>10} {:>8}", budgets.change(&label, count));
        if args.write {
            budgets.counts.insert(label.clone(), count);
        }
        budgets.check(&label, count)
    });
    let outcome = summarize(results.collect::<Vec<_>>());
    if args.write {
        budgets.write(BUDGETS)?;
    }
    outcome
}

fn jobs<'a>(cpus: &[&'a Cpu]) -> Result<Vec<Job<'a>>> {
    let mut jobs = Vec::new();
    for arch in Arch::ALL.into_iter().filter(|&arch| cpus.iter().any(|cpu| cpu.arch == arch)) {
        let cli = build::cli(arch, build::EMULATED)?;
        for &cpu in cpus.iter().filter(|cpu| cpu.arch == arch) {
            setup::emulator(cpu)?;
            for test in TESTS {
                let job = |&weights| Job { cpu, cli: cli.clone(), weights, test };
                jobs.extend(test.weights.iter().map(job));
            }
        }
    }
    Ok(jobs)
}
