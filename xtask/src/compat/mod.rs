//! Checks that programs written against the release still work.

mod examples;
mod listings;
pub mod semver;

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::shell::{Checked, command, empty_folder, summarize, work_folder};
use crate::{c, java};

/// The commit of the release.
const RELEASE: &str = "7f0b64c26bc3c4794250987844171a3447cf12e3";

/// Checks the release's listings, examples and tests against today's code.
pub fn run() -> Result<()> {
    let release = unpack_release("compat")?;
    summarize([
        listings::check(&release).context("the release's api/"),
        examples::check(&release).context("the release's Rust examples"),
        c::test_release(&release).context("the release's C programs"),
        java::test_release(&release).context("the release's Java tests"),
    ])
}

/// Takes the release's files from Git's history, into a task's folder.
fn unpack_release(task: &str) -> Result<PathBuf> {
    let work = work_folder(task)?;
    let (archive, folder) = (work.join("release.tar"), empty_folder(work.join("release"))?);
    let archived = command(["git", "archive", RELEASE, "--output"]).arg(&archive).run();
    archived.context("this needs the history; in a shallow clone, run `git fetch --unshallow`")?;
    command(["tar", "-xf"]).arg(&archive).arg("-C").arg(&folder).run()?;
    Ok(folder)
}
