//! The release's Rust examples must build against today's crates.
//!
//! They go straight to rustc, with the libraries that the tests have built. In a package of their
//! own, Cargo would build those libraries again.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::build;
use crate::shell::{Checked, command, in_parallel, target_folder, work_folder};

/// The crates that they use.
const CRATES: [&str; 7] =
    ["fastrand", "safetensors", "serde", "serde_json", "siskin_ggml", "siskin_llm", "tokenizers"];

pub fn check(release: &Path) -> Result<()> {
    let mut sources = Vec::new();
    for folder in ["ggml/examples", "llm/examples"] {
        for entry in fs::read_dir(release.join(folder))? {
            sources.push(entry?.path());
        }
    }
    ensure!(!sources.is_empty(), "there are none");

    let (externs, output) = (externs()?, work_folder("compat")?);
    let dependencies = format!("-Ldependency={}", target_folder().join("debug/deps").display());
    let results = in_parallel(&sources, |source| {
        let mut rustc = command(["rustc", "--edition=2024", "--cap-lints=allow", &dependencies]);
        let built = rustc.args(&externs).arg(source).arg("--out-dir").arg(&output).run();
        built.with_context(|| source.display().to_string())
    });
    results.into_iter().collect::<Result<()>>()?;
    println!("{} Rust examples build", sources.len());
    Ok(())
}

fn externs() -> Result<Vec<String>> {
    let mut cargo = command(["cargo", "build", "--example", "embed"]);
    cargo.args(build::AS_FOR_TESTS);
    let messages = build::messages(cargo)?;
    let flag = |name: &str| {
        // A build script may have a second copy of a crate, with fewer features.
        let copies = messages.iter().filter(|message| message["target"]["name"] == name);
        let copy = copies.max_by_key(|message| message["features"].as_array().map(Vec::len))?;
        let mut files = copy["filenames"].as_array()?.iter().filter_map(|file| file.as_str());
        Some(format!("--extern={name}={}", files.find(|file| file.ends_with(".rlib"))?))
    };
    CRATES.iter().map(|name| flag(name).with_context(|| format!("Cargo built no {name}"))).collect()
}
