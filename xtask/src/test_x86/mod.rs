//! Runs the kernels' tests on the x86 tiers that QEMU cannot emulate.

mod bochs;
mod instructions;

use std::{path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    build,
    shell::{command, in_parallel, summarize, target_folder},
};

/// A CPU whose best tier is this one.
struct Cpu {
    tier: &'static str,
    /// The tiers that it has between `avx2` and that.
    lesser: &'static [&'static str],
    /// Bochs's `cpu` option.
    model: &'static str,
    kernel_options: &'static str,
}

const CPUS: [Cpu; 3] = [
    Cpu { tier: "avx512", lesser: &[], model: "model=corei7_icelake_u", kernel_options: "" },
    Cpu { tier: "avx-vnni", lesser: &[], model: "model=arrow_lake", kernel_options: "" },
    // Linux offers AMX only with XFD, its feature 324, which Bochs lacks. Forcing that leaves tiles
    // unsaved when threads switch, which tests on one thread can bear.
    Cpu {
        tier: "amx",
        lesser: &["avx-vnni", "avx512"],
        model: "model=sapphire_rapids",
        kernel_options: "setcpuid=324",
    },
];

#[derive(clap::Args)]
pub struct Args {
    /// Only this tier
    #[arg(long, value_parser = CPUS.map(|cpu| cpu.tier))]
    tier: Option<String>,

    /// Arguments for the tests, such as part of a test's name
    #[arg(last = true)]
    test_arguments: Vec<String>,
}

/// A program and its arguments.
type Job<'a> = (&'a Path, Vec<&'a str>);

pub fn run(args: &Args) -> Result<()> {
    ensure!(cfg!(all(target_arch = "x86_64", target_os = "linux")), "this needs x86-64 Linux");
    // Cargo builds `llm-cli` along with the tests of `doctor`.
    let suites = build::host_suites(&["kernels", "doctor"])?;
    let tests = suites.iter().find(|suite| suite.name == "kernels");
    let tests = &tests.context("Cargo built no kernel tests")?.program;
    let cli = target_folder().join("debug/llm-cli");

    let arguments = args.test_arguments.iter().map(String::as_str).chain(["--show-output"]);
    let jobs: [Job<'_>; 2] = [(&cli, vec!["doctor", "--json"]), (tests, arguments.collect())];
    let host: Value = serde_json::from_str(&run_here(&jobs[0])?)?;
    let is_native = |cpu: &Cpu| tiers(&host).contains(&cpu.tier);

    let wanted = |cpu: &&Cpu| args.tier.as_ref().is_none_or(|tier| tier == cpu.tier);
    let cpus: Vec<&Cpu> = CPUS.iter().filter(wanted).collect();
    if !cpus.iter().all(|cpu| is_native(cpu)) {
        bochs::install()?;
    }
    let mut results = vec![instructions::check(tests)];
    results.extend(in_parallel(&cpus, |cpu| test(cpu, is_native(cpu), &jobs).context(cpu.tier)));
    summarize(results)
}

fn run_here((program, arguments): &Job<'_>) -> Result<String> {
    let output = command([program]).args(arguments).output()?;
    let printed = String::from_utf8(output.stdout)?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program:?} failed ({})\n{printed}{errors}", output.status);
    Ok(printed)
}

fn test(cpu: &Cpu, native: bool, jobs: &[Job<'_>; 2]) -> Result<()> {
    let (tier, start) = (cpu.tier, Instant::now());
    let printed = if native {
        jobs.iter().map(run_here).collect::<Result<_>>()?
    } else {
        bochs::run(tier, (cpu.model, cpu.kernel_options), jobs)?
    };

    let report: Value = serde_json::from_str(&printed[0]).context(printed[0].clone())?;
    let (found, chosen) = (tiers(&report), &report["kernels"]);
    // A real CPU may have better tiers too.
    let expected = found.last().copied().filter(|_| native).unwrap_or(tier);
    let emulated = [&["portable", "avx2"], cpu.lesser, &[tier]].concat();
    ensure!(native || found == emulated, "found the tiers {found:?}");
    ensure!(chosen == expected, "chose {chosen}");

    let skipped = format!("this CPU lacks {tier}");
    ensure!(!printed[1].contains(&skipped), "the tests left this tier out");
    let result = printed[1].lines().find_map(|line| line.strip_prefix("test result: ok. "));
    let passed = result.and_then(|result| result.split(';').next());
    let passed = passed.filter(|passed| *passed != "0 passed").context("no test ran")?;
    let place = if native { "this CPU" } else { "Bochs" };
    println!("{tier:9} on {place}: chose {expected}, and {passed} in {:.0?}", start.elapsed());
    Ok(())
}

/// The tiers in a report of `doctor`'s.
fn tiers(report: &Value) -> Vec<&str> {
    let tiers = report["tiers"].as_array().into_iter().flatten();
    tiers.filter_map(|tier| tier["name"].as_str()).collect()
}
