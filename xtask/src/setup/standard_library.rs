//! Rust's standard library for another target.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::shell::{Checked, cache_folder, command};

/// What a target is wanted for.
#[derive(Clone, Copy)]
pub enum Use {
    Build,
    /// `cargo check` needs only metadata.
    Check,
}

/// Installs the library with rustup or, where that cannot download it, builds it from source.
pub fn rust_target(triple: &str, purpose: Use) -> Result<()> {
    let libraries = rustc_path(&["--print", "target-libdir", "--target", triple])?;
    if libraries.exists() || command(["rustup", "target", "add", triple]).run().is_ok() {
        return Ok(());
    }
    eprintln!("Building the standard library for {triple}");
    build(triple, purpose, &libraries)
        .with_context(|| format!("cannot install Rust's standard library for {triple}"))
}

fn build(triple: &str, purpose: Use, libraries: &Path) -> Result<()> {
    rust_sources()?;
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let manifest = "[package]\nname = 'empty'\nedition = '2024'\n[lib]\npath = 'empty.rs'\n";
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("empty.rs"), "")?;
    let (action, extension) = match purpose {
        Use::Build => ("build", "rlib"),
        Use::Check => ("check", "rmeta"),
    };
    command(["cargo", action, "--release", "--target", triple, "--target-dir", "."])
        .arg("-Zbuild-std=std,panic_unwind,panic_abort,test")
        .envs([("RUSTC_BOOTSTRAP", "1"), ("RUSTFLAGS", "-Cembed-bitcode=yes")])
        .current_dir(folder)
        .run()?;

    // The folder takes its name only when whole, since it is the sign that the target is there.
    let partial = libraries.with_extension("partial");
    fs::create_dir_all(&partial)?;
    for entry in fs::read_dir(folder.join(triple).join("release/deps"))? {
        let entry = entry?;
        let is_library = entry.path().extension().is_some_and(|found| found == extension);
        if is_library && !entry.file_name().to_string_lossy().starts_with("libempty-") {
            fs::copy(entry.path(), partial.join(entry.file_name()))?;
        }
    }
    Ok(fs::rename(partial, libraries)?)
}

/// The library's source, from rustup or else conda-forge, in the place where Cargo looks for it.
pub fn rust_sources() -> Result<PathBuf> {
    let sources = rustc_path(&["--print", "sysroot"])?.join("lib/rustlib/src");
    if sources.exists() || command(["rustup", "component", "add", "rust-src"]).run().is_ok() {
        return Ok(sources);
    }
    let version = command(["rustc", "--version"]).read()?;
    let version = version.split(' ').nth(1).context("rustc did not tell its version")?;
    let package = tempfile::tempdir_in(cache_folder()?)?;
    let prefix = package.path().join("prefix");
    command(["micromamba", "create", "-qy", "--no-deps", "-c", "conda-forge"])
        .args([&format!("rust-src={version}"), "-p"])
        .arg(&prefix)
        .run()?;
    command(["cp", "-R"]).arg(prefix.join("lib/rustlib/src")).arg(&sources).run()?;
    Ok(sources)
}

/// The folder in which a C compiler finds Rust's own `ld.lld`.
pub fn lld_folder() -> Result<PathBuf> {
    Ok(rustc_path(&["--print", "target-libdir"])?.with_file_name("bin/gcc-ld"))
}

fn rustc_path(arguments: &[&str]) -> Result<PathBuf> {
    Ok(command(["rustc"]).args(arguments).read()?.trim_end().into())
}
