//! Runs the tests on emulated CPUs.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::{
    build::{self, Suite},
    cpus::{Arch, CPUS, Cpu},
    probes, setup,
    shell::{command, in_parallel, summarize, target_folder},
};

/// Packages whose tests do not depend on the tier, and so run on one CPU of each architecture.
const SAME_ON_EVERY_TIER: &[&str] = &[
    "siskin-c",
    "siskin-cli",
    "siskin-fuzz",
    "siskin-kernels",
    "siskin-kernels-x86",
    "siskin-llm",
];

/// Of the tests on whole models, the other CPUs run those that check numbers.
const NUMERIC: (&str, [&str; 2]) = ("siskin-tests", ["families::", "batches::"]);

/// The suites that test the kernels, and the tensor library's use of them.
const KERNEL_SUITES: [&str; 2] = ["kernels", "graphs"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The suites `kernels` and `graphs`, which need few crates built
    Kernels,
    /// All the others
    Rest,
}

#[derive(clap::Args)]
pub struct Args {
    /// Only these CPUs
    #[arg(long = "cpu", value_name = "CPU", value_delimiter = ',', value_parser = Cpu::parser())]
    cpus: Vec<&'static Cpu>,

    /// Only these packages, and each of them on every chosen CPU
    #[arg(short, long = "package", value_name = "PACKAGE", value_delimiter = ',')]
    packages: Vec<String>,

    /// Only this part of the tests
    #[arg(long, value_enum, conflicts_with = "packages")]
    part: Option<Part>,

    /// Arguments for the tests, such as part of a test's name
    #[arg(last = true)]
    test_arguments: Vec<String>,
}

enum Job<'a> {
    Probes,
    Doctor(PathBuf),
    Tests(&'a Suite, Vec<String>),
}

pub fn run(args: &Args) -> Result<()> {
    let cpus = if args.cpus.is_empty() { CPUS.iter().collect() } else { args.cpus.clone() };
    cpus.iter().try_for_each(|cpu| setup::emulator(cpu))?;
    setup::llvm("mc")?;

    let mut results = Vec::new();
    for arch in Arch::ALL {
        let cpus: Vec<&Cpu> = cpus.iter().copied().filter(|cpu| cpu.arch == arch).collect();
        if !cpus.is_empty() {
            let names = if args.part == Some(Part::Kernels) { &KERNEL_SUITES[..] } else { &[] };
            let mut suites = build::suites(arch, &args.packages, names)?;
            if args.part == Some(Part::Rest) {
                suites.retain(|suite| !KERNEL_SUITES.contains(&&*suite.name));
            }
            results.extend(in_parallel(&jobs(args, &cpus, &suites), |(cpu, job)| match job {
                Job::Probes => probes::check(cpu),
                Job::Doctor(cli) => check_tiers(cpu, cli),
                Job::Tests(suite, arguments) => run_suite(cpu, suite, arguments),
            }));
        }
    }
    summarize(results)
}

/// What to run on these CPUs of one architecture.
fn jobs<'a>(args: &Args, cpus: &[&'a Cpu], suites: &'a [Suite]) -> Vec<(&'a Cpu, Job<'a>)> {
    let arch = cpus[0].arch;
    let usual = cpus.iter().find(|cpu| cpu.name == arch.usual_cpu().name).unwrap_or(&cpus[0]);
    let mut jobs = Vec::new();
    // The newest CPUs are the slowest to emulate, so they start first.
    for &cpu in cpus.iter().rev() {
        let runs_all = cpu.name == usual.name || !args.packages.is_empty();
        let wanted = |suite: &&Suite| runs_all || !SAME_ON_EVERY_TIER.contains(&&*suite.package);
        for suite in suites.iter().filter(wanted) {
            let mut arguments = args.test_arguments.clone();
            if !runs_all && arguments.is_empty() && suite.package == NUMERIC.0 {
                arguments.extend(NUMERIC.1.map(String::from));
            }
            jobs.push((cpu, Job::Tests(suite, arguments)));
        }
        if args.part != Some(Part::Rest) {
            jobs.push((cpu, Job::Probes));
        }
        // Cargo builds the program along with its package's tests.
        if suites.iter().any(|suite| suite.package == "siskin-cli") {
            let cli = target_folder().join(arch.triple()).join(build::EMULATED).join("llm-cli");
            jobs.push((cpu, Job::Doctor(cli)));
        }
    }
    jobs
}

fn emulate(cpu: &Cpu, program: &Path) -> Result<Command> {
    let runner = cpu.runner()?;
    let mut qemu = command(&runner);
    qemu.arg(program).env("SISKIN_RUNNER", runner.join(" "));
    Ok(qemu)
}

/// Checks which tiers are found, which is chosen, and that each passes its self-test.
fn check_tiers(cpu: &Cpu, cli: &Path) -> Result<()> {
    let name = cpu.name;
    let output = emulate(cpu, cli)?.args(["doctor", "--json"]).output()?;
    let printed =
        String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{name}: doctor failed ({})\n{printed}", output.status);

    let report: Value = serde_json::from_slice(&output.stdout).context(printed)?;
    let tiers = report["tiers"].as_array().into_iter().flatten();
    let found: Vec<_> = tiers.filter_map(|tier| tier["name"].as_str()).collect();
    ensure!(found == cpu.tiers, "{name}: found the tiers {found:?}, not {:?}", cpu.tiers);
    ensure!(report["kernels"] == cpu.tier(), "{name}: chose {}", report["kernels"]);
    println!("{name:12} chose {}, of {}", cpu.tier(), found.join(", "));
    Ok(())
}

fn run_suite(cpu: &Cpu, suite: &Suite, arguments: &[String]) -> Result<()> {
    let label = format!("{:12} {} ({})", cpu.name, suite.package, suite.name);
    let start = Instant::now();
    let output = emulate(cpu, &suite.program)?
        .args(arguments)
        .current_dir(&suite.folder)
        .env("CARGO_MANIFEST_DIR", &suite.folder)
        .output()?;

    let printed = String::from_utf8_lossy(&output.stdout);
    let Some(passed) = build::tests_passed(&output) else {
        println!("{label}\n{printed}{}", String::from_utf8_lossy(&output.stderr));
        bail!("{label}: {}", output.status);
    };
    if arguments.iter().any(|argument| argument.starts_with("--no") || argument == "--show-output")
    {
        print!("{printed}{}", String::from_utf8_lossy(&output.stderr));
    }
    if passed > 0 {
        println!("{label}: {passed} passed in {:.0?}", start.elapsed());
    }
    Ok(())
}
