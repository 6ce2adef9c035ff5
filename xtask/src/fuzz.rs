//! Fuzzes with libFuzzer, and runs the tests under AddressSanitizer.
//!
//! Both need flags that only nightly Rust offers. `RUSTC_BOOTSTRAP` lets the project's own compiler
//! take them.

use std::fs::{self, File};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::{Checked, command, in_parallel, summarize, target_folder, work_folder};

const TARGETS: [&str; 10] = [
    "model",
    "tokenizer",
    "hub_folder",
    "packed_cache",
    "packed_model",
    "picture",
    "saved_session",
    "tool_calls",
    "request",
    "template",
];

const COVERAGE: &str = "--cfg=fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=3 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub struct Args {
    /// What to fuzz, one on each core [default: all]
    #[arg(value_name = "TARGET", value_parser = TARGETS)]
    targets: Vec<String>,

    /// How long to run each
    #[arg(long, default_value = "600")]
    seconds: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let features = "--features=libfuzzer,libfuzzer-sys/link_libfuzzer";
    let (mut cargo, triple) = instrumented("build", COVERAGE)?;
    cargo.args(["-p", "siskin-fuzz", "--bin", "fuzz", features]).run()?;
    let program = target_folder().join(triple).join("instrumented/fuzz");

    let all = TARGETS.map(String::from);
    let targets = if args.targets.is_empty() { &all[..] } else { &args.targets };
    summarize(in_parallel(targets, |target| {
        let folder = work_folder(&format!("fuzz/{target}"))?;
        let (corpus, log) = (work_folder(&format!("fuzz/{target}/corpus"))?, folder.join("log"));
        let status = command([&program, &corpus])
            .arg(format!("-max_total_time={}", args.seconds))
            .args(["-timeout=60", "-rss_limit_mb=1024", "-malloc_limit_mb=512", "-max_len=16384"])
            .envs([("FUZZ_TARGET", target.as_ref()), ("FUZZ_CORPUS", corpus.as_os_str())])
            .current_dir(&folder)
            .stderr(File::create(&log)?)
            .status()?;
        ensure!(status.success(), "{target}: the log and the input are in {}", folder.display());
        let log = String::from_utf8_lossy(&fs::read(log)?).into_owned();
        println!("{target}: {}", log.lines().last().unwrap_or_default());
        Ok(())
    }))
}

/// The tests of all that holds `unsafe`, and of the models that run on it.
pub fn sanitize() -> Result<()> {
    let (mut cargo, _) = instrumented("test", "-Zsanitizer=address")?;
    let packages = ["siskin-kernel-tests", "siskin-ggml", "siskin-tests", "siskin-c"];
    cargo.args(packages.map(|package| format!("--package={package}")));
    // Some tests ask for more memory than there is. loom's stacks are beyond the sanitizer.
    cargo.env("ASAN_OPTIONS", "allocator_may_return_null=1");
    cargo.args(["--tests", "--no-fail-fast", "--", "--skip", "under_loom"]).run()
}

/// With a target named, build scripts and macros are left as they are.
fn instrumented(action: &str, flags: &str) -> Result<(Command, String)> {
    let triple = command(["rustc", "--print", "host-tuple"]).read()?.trim().to_owned();
    let mut cargo = command(["cargo", action, "--profile", "instrumented", "--target", &triple]);
    cargo.envs([("RUSTFLAGS", flags), ("RUSTC_BOOTSTRAP", "1")]);
    Ok((cargo, triple))
}
