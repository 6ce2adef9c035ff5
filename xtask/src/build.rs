//! Builds for other machines.

use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    cpus::Arch,
    setup::{self, Use},
    shell::{Checked, command, target_folder},
};

/// Systems that nothing here can run, but whose code must at least compile.
const OTHER_SYSTEMS: [&str; 4] = [
    "aarch64-apple-darwin",
    "aarch64-pc-windows-msvc",
    "x86_64-pc-windows-gnu",
    "armv7-linux-androideabi",
];

/// The profile of all that runs on an emulated Arm CPU.
pub const EMULATED: &str = "emulated";

/// An example turns on the features that only tests ask for, so Cargo finds what they have built.
pub const AS_FOR_TESTS: [&str; 3] = ["--workspace", "--example", "tiny_model"];

/// The packages that run only on this machine.
const NOT_EMULATED: [&str; 4] = ["--exclude", "xtask", "--exclude", "siskin-python"];

/// A compiled set of tests.
pub struct Suite {
    pub package: String,
    pub name: String,
    pub program: PathBuf,
    /// The package's folder, in which Cargo would run it.
    pub folder: PathBuf,
}

/// Builds `llm-cli` for Arm in a profile, and returns its path.
pub fn cli(arch: Arch, profile: &str) -> Result<PathBuf> {
    setup::compiler(arch)?;
    let mut cargo = command(["cargo", "build", "--profile", profile, "--target", arch.triple()]);
    if profile == EMULATED {
        cargo.args(AS_FOR_TESTS).args(NOT_EMULATED).args(["--bin", "llm-cli"]);
    }
    cargo.run()?;
    Ok(target_folder().join(arch.triple()).join(profile).join("llm-cli"))
}

/// Builds `llm-cli` as `cargo test --workspace` does, and returns its path.
pub fn host_cli() -> Result<PathBuf> {
    command(["cargo", "build", "--bin", "llm-cli"]).args(AS_FOR_TESTS).run()?;
    Ok(target_folder().join("debug/llm-cli"))
}

/// Builds the tests of these packages, or of all if none is named. With `names`, it builds only
/// those integration tests.
pub fn suites(arch: Arch, packages: &[String], names: &[&str]) -> Result<Vec<Suite>> {
    setup::compiler(arch)?;

    let mut cargo = command(["cargo", "test", "--profile", EMULATED, "--no-run"]);
    cargo.args(["--target", arch.triple()]);
    match names {
        [] => cargo.arg("--tests"),
        _ => cargo.args(names.iter().map(|name| format!("--test={name}"))),
    };
    match packages {
        [] => cargo.arg("--workspace").args(NOT_EMULATED),
        _ => cargo.args(packages.iter().map(|package| format!("--package={package}"))),
    };
    built_suites(cargo)
}

/// Builds the integration tests of these names for this machine, as `cargo test --workspace` does.
pub fn host_suites(names: &[&str]) -> Result<Vec<Suite>> {
    let mut cargo = command(["cargo", "test", "--workspace", "--no-run"]);
    cargo.args(names.iter().map(|name| format!("--test={name}")));
    built_suites(cargo)
}

/// How many tests a suite ran, if all of them passed.
pub fn tests_passed(output: &Output) -> Option<usize> {
    let printed = String::from_utf8_lossy(&output.stdout);
    let result = printed.lines().rev().find_map(|line| line.strip_prefix("test result: ok. "));
    result.filter(|_| output.status.success())?.split(' ').next()?.parse().ok()
}

/// Runs a build, and returns what Cargo says of it.
pub fn messages(mut cargo: Command) -> Result<Vec<Value>> {
    let printed = cargo.arg("--message-format=json-render-diagnostics").read()?;
    printed.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

fn built_suites(cargo: Command) -> Result<Vec<Suite>> {
    let tests = messages(cargo)?.into_iter().filter(|message| message["profile"]["test"] == true);
    tests
        .map(|test| suite(&test).with_context(|| format!("unexpected from Cargo: {test}")))
        .collect()
}

fn suite(artifact: &Value) -> Option<Suite> {
    // A package's id ends in `#name@version`.
    let (_, package) = artifact["package_id"].as_str()?.rsplit_once('#')?;
    Some(Suite {
        package: package.split_once('@')?.0.into(),
        name: artifact["target"]["name"].as_str()?.into(),
        program: artifact["executable"].as_str()?.into(),
        folder: PathBuf::from(artifact["manifest_path"].as_str()?).parent()?.into(),
    })
}

/// The tests of `llm-cli` that `cargo test` leaves out, and whose names hold one of `filters`.
pub fn ignored_tests(filters: &[&str]) -> Command {
    // With the whole workspace selected, the build of `cargo test --workspace` serves here too.
    let mut cargo = command(["cargo", "test", "--workspace", "--test", "cli", "--"]);
    cargo.args(["--ignored", "--nocapture", "--test-threads=1"]).args(filters);
    cargo
}

/// Builds the bindings as `cargo test --workspace` does, or for Arm as [`suites`] does, and returns
/// the folder that holds them. Cargo then finds the dependencies that the tests have built.
pub fn bindings_for_tests(arch: Option<Arch>) -> Result<PathBuf> {
    let mut cargo = command(["cargo", "build", "--lib"]);
    cargo.args(AS_FOR_TESTS);
    build_as_for_tests(cargo, arch)
}

/// Builds an example in the same way, and returns its path.
pub fn example(name: &str, arch: Option<Arch>) -> Result<PathBuf> {
    let cargo = command(["cargo", "build", "--workspace", "--example", name]);
    Ok(build_as_for_tests(cargo, arch)?.join("examples").join(name))
}

fn build_as_for_tests(mut cargo: Command, arch: Option<Arch>) -> Result<PathBuf> {
    let Some(arch) = arch else {
        cargo.run()?;
        return Ok(target_folder().join("debug"));
    };
    setup::compiler(arch)?;
    cargo.args(NOT_EMULATED).args(["--profile", EMULATED, "--target", arch.triple()]).run()?;
    Ok(target_folder().join(arch.triple()).join(EMULATED))
}

/// Writes the model that the bindings are tested on, given the host's [`bindings_for_tests`].
pub fn tiny_model(built: &Path, folder: &Path) -> Result<PathBuf> {
    let model = folder.join("tiny.gguf");
    command([&built.join("examples/tiny_model"), &model]).run()?;
    Ok(model)
}

/// Lints the libraries and `llm-cli` for macOS, Windows and Android.
pub fn check_other_systems() -> Result<()> {
    // The hub feature is left out, since its TLS needs each system's C compiler. The C library
    // turns the other features on, so it goes apart.
    for packages in [&["siskin-cli", "siskin-android"][..], &["siskin-c"]] {
        let mut cargo = command(["cargo", "clippy", "--no-default-features"]);
        cargo.args(packages.iter().map(|package| format!("--package={package}")));
        for triple in OTHER_SYSTEMS {
            // `cargo xtask android` needs more of a library than its metadata.
            let purpose = if triple.contains("android") { Use::Build } else { Use::Check };
            setup::rust_target(triple, purpose)?;
            cargo.args(["--target", triple]);
        }
        cargo.args(["--", "-D", "warnings"]).run()?;
    }
    Ok(())
}
