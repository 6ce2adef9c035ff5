//! Counts the instructions that a token costs on each Arm tier, and holds them to a budget.
//!
//! An emulator's clock says nothing of a phone's, but its count repeats, and shows a scalar fallback
//! or a wasteful loop anywhere in a pass. Each figure is the difference between two runs of
//! `llm-cli bench`, so that loading cancels out.

mod counter;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use self::counter::Counter;
use crate::{
    build,
    cpus::{Arch, CPUS, Cpu},
    setup,
    shell::{Checked, command, in_parallel, root, summarize, target_folder, work_folder},
};

const BUDGETS: &str = "xtask/budgets.txt";
const HEADING: &str =
    "# Instructions a token. `cargo xtask count` checks them, and with --write rewrites them.";
const ALLOWANCE: f64 = 1.05;

struct Test {
    name: &'static str,
    weights: &'static [&'static str],
    /// The arguments of `bench`, up to a number of tokens.
    arguments: &'static str,
    tokens: [u64; 2],
}

const WEIGHTS: &[&str] = &["Q4_0", "Q4_K_M", "Q8_0"];
const TESTS: &[Test] = &[
    Test { name: "prompt", weights: WEIGHTS, arguments: "-n 0 -p", tokens: [32, 64] },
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
    // With the whole workspace's features, it shares its dependencies with the tests.
    command(["cargo", "build", "--workspace", "--example", "counted_model"]).run()?;
    command([&target_folder().join("debug/examples/counted_model"), &models])
        .args(WEIGHTS)
        .run()?;

    let path = root().join(BUDGETS);
    let mut budgets = parse(&fs::read_to_string(&path)?).context(BUDGETS)?;
    let counts = in_parallel(&jobs, |job| job.per_token(&counter, &models));
    let results = jobs.iter().zip(counts).map(|(job, count)| {
        let (label, count) = (job.label(), count.with_context(|| job.label())?);
        let budget = budgets.get(&label).copied();
        let change =
            budget.map(|budget| format!("{:+.1}%", 100.0 * (count as f64 / budget as f64 - 1.0)));
        println!("{label:32} {count:>10} {:>8}", change.unwrap_or_default());
        if args.write {
            budgets.insert(label, count);
            return Ok(());
        }
        check_budget(count, budget).context(label)
    });
    let outcome = summarize(results.collect::<Vec<_>>());
    if args.write {
        fs::write(path, format(&budgets))?;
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

fn check_budget(count: u64, budget: Option<u64>) -> Result<()> {
    let budget = budget.context("it has no budget; `cargo xtask count --write` sets one")?;
    ensure!(
        count as f64 <= ALLOWANCE * budget as f64,
        "{count} instructions, on a budget of {budget}"
    );
    Ok(())
}

/// A line holds a label, then a number.
fn parse(text: &str) -> Result<BTreeMap<String, u64>> {
    let budget = |line: &str| {
        let (label, count) = line.trim_end().rsplit_once(' ')?;
        Some((label.trim_end().to_owned(), count.parse().ok()?))
    };
    let lines = text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty());
    lines.map(|line| budget(line).with_context(|| format!("{line:?} is no budget"))).collect()
}

fn format(budgets: &BTreeMap<String, u64>) -> String {
    let lines = budgets.iter().map(|(label, count)| format!("{label:32} {count:>10}\n"));
    format!("{HEADING}\n{}", lines.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_fails_past_five_percent_over_or_with_no_budget() {
        let budgets = parse(&format(&[("neon Q4_0 prompt".into(), 2000)].into())).unwrap();
        let budget = budgets.get("neon Q4_0 prompt").copied();
        assert_eq!(
            [1000, 2100, 2101].map(|count| check_budget(count, budget).is_ok()),
            [true, true, false]
        );
        assert!(check_budget(1, None).is_err());
    }
}
