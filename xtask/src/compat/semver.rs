//! Runs `cargo-semver-checks` on the Rust libraries, against the release.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::unpack_release;
use crate::shell::{Checked, command, in_parallel, root, summarize, target_folder, work_folder};
use crate::{api, setup};

const CRATES: [&str; 2] = ["siskin_ggml", "siskin_llm"];

pub fn run() -> Result<()> {
    let (program, release) = (setup::semver_checks()?, unpack_release("semver")?);
    mark_version(&release)?;
    let (baseline, current) = (document(&release, "baseline")?, document(&root(), "current")?);
    summarize(in_parallel(&CRATES, |name| {
        let json = format!("{name}.json");
        // A minor release may add, but not break.
        let mut check = command([&program]);
        check.args(["semver-checks", "--release-type=minor"]);
        check.arg("--baseline-rustdoc").arg(baseline.join(&json));
        check.arg("--current-rustdoc").arg(current.join(&json)).run().context(*name)
    }))
}

/// With the same version, Cargo would take the release's crates for today's in the build folder.
fn mark_version(release: &Path) -> Result<()> {
    let (path, version) = (release.join("Cargo.toml"), "\nversion = \"0.1.0");
    let manifest = fs::read_to_string(&path)?;
    ensure!(manifest.contains(version), "the release has another version");
    Ok(fs::write(path, manifest.replacen(version, &format!("{version}+release"), 1))?)
}

/// Writes rustdoc's JSON for a workspace, and returns its folder. Dependencies are built only once,
/// in the usual build folder.
fn document(workspace: &Path, name: &str) -> Result<PathBuf> {
    let output = work_folder("semver")?.join(name);
    api::rustdoc_json("--document-private-items --document-hidden-items --cap-lints=allow")
        .current_dir(workspace)
        .env("CARGO_BUILD_BUILD_DIR", target_folder())
        .env("CARGO_TARGET_DIR", &output)
        .run()?;
    Ok(output.join("doc"))
}
