//! `llm-cli doctor`, on a sound CPU and with tiers that are made to fail.

use std::{
    env,
    process::{Command, Output},
};

use serde_json::Value;
use siskin_ggml::cpu;

/// Runs it, with `launcher` before the usual words that start its children.
fn doctor(arguments: &[&str], launcher: &str) -> Output {
    let runner = env::var("SISKIN_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_llm-cli"), "doctor"]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(arguments).env("SISKIN_RUNNER", format!("{launcher} {runner}"));
    command.env("SISKIN_DEVICE", "cpu").output().unwrap()
}

fn json(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// One field of every tier.
fn column<'r>(report: &'r Value, field: &str) -> Vec<&'r Value> {
    report["tiers"].as_array().unwrap().iter().map(|tier| &tier[field]).collect()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn every_tier_passes_in_a_process_of_its_own() {
    let output = doctor(&["--json", "-t", "2"], "");
    let report = json(&output);
    assert!(output.status.success(), "{report:#}");
    assert_eq!(column(&report, "name"), cpu::tiers());
    assert!(column(&report, "ok").iter().all(|&ok| ok == true));
    assert!(column(&report, "isolated").iter().all(|&isolated| isolated == true));
    assert_eq!(report["kernels"], *cpu::tiers().last().unwrap());
    assert_eq!(report["threads"], 2);
}

#[test]
fn tests_run_in_place_when_no_child_can_start() {
    let output = doctor(&["--kernels", "portable"], "no-such-program");
    assert!(output.status.success(), "{output:?}");
    for expected in
        ["Kernels   portable: --kernels names it", "portable     ok", "No child process"]
    {
        assert!(text(&output.stdout).contains(expected), "{output:?}");
    }
}

#[test]
fn impossible_settings_are_errors() {
    for (arguments, code, cause) in [
        (["--kernels", "fastest"], 1, "portable"),
        (["--cpu-mask", "0"], 1, "cores"),
        (["--cpu-mask", "4-7"], 2, "hexadecimal"),
    ] {
        let output = doctor(&arguments, "");
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        assert!(output.stdout.is_empty() && text(&output.stderr).contains(cause), "{output:?}");
    }
}

#[test]
#[cfg(unix)]
fn a_crash_is_reported_with_the_flag_that_avoids_it() {
    let tiers = cpu::tiers();
    let (fastest, others) = tiers.split_last().unwrap();
    // The fastest tier's child dies once it has announced its first check.
    let script = tempfile::NamedTempFile::new().unwrap();
    let crash = "\"$@\" 2>&1 | head -n 2; ulimit -c 0; kill -ILL $$";
    std::fs::write(
        &script,
        format!("case \"$*\" in *' {fastest}') {crash};; *) exec \"$@\";; esac"),
    )
    .unwrap();

    let output = doctor(&["--json"], &format!("sh {}", script.path().display()));
    let report = json(&output);
    assert_eq!(output.status.code(), Some(1));
    assert!(column(&report, "ok").iter().zip(&tiers).all(|(&ok, tier)| ok == (tier != fastest)));
    let error = report["tiers"][others.len()]["error"].as_str().unwrap();
    assert!(error.starts_with("F32 product: crashed") && error.contains("SIGILL"), "{error}");

    let advice = others.last().map_or("please report".into(), |tier| format!("`--kernels {tier}`"));
    assert!(text(&output.stderr).contains(&advice), "{output:?}");
}
