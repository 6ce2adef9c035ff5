//! Compiles, strips and checks the native files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use super::{abi::Abi, pages, toolchain::Toolchain};
use crate::{
    setup::{self, Use},
    shell::{Checked, command, target_folder},
};

pub const LIBRARY: &str = "libsiskin_jni.so";
pub const CLI: &str = "llm-cli";

pub fn compile(toolchain: &Toolchain, abis: &[Abi], arguments: &[&str]) -> Result<()> {
    // The hub feature is left out: on Android, its TLS asks a Java VM for the system's roots.
    let mut cargo = command(["cargo", "build", "--release", "--no-default-features"]);
    cargo.args(["-p", "siskin-cli", "-p", "siskin-android"]).args(arguments);
    cargo.args(["--config", "bindings/android/profile.toml"]);
    for &abi in abis {
        setup::rust_target(abi.triple, Use::Build)?;
        let name = abi.triple.to_uppercase().replace('-', "_");
        cargo.env(format!("CARGO_TARGET_{name}_LINKER"), toolchain.linker(abi)?);
        cargo.args(["--target", abi.triple]);
    }
    cargo.run()
}

/// Strips a compiled file into the ABI's folder of `output`, checks it, and returns its path.
pub fn finish(toolchain: &Toolchain, abi: Abi, name: &str, output: &Path) -> Result<PathBuf> {
    let built = target_folder().join(abi.triple).join("release").join(name);
    fs::create_dir_all(output.join(abi.name))?;
    let file = output.join(abi.name).join(name);
    toolchain.llvm("strip")?.arg(built).arg("-o").arg(&file).run()?;
    pages::check(&file)?;
    if name == LIBRARY {
        check_exports(toolchain, &file)?;
    }
    Ok(file)
}

fn check_exports(toolchain: &Toolchain, library: &Path) -> Result<()> {
    let list = ["--dynamic", "--defined-only", "--format=just-symbols"];
    let exports = toolchain.llvm("nm")?.args(list).arg(library).read()?;
    ensure!(exports.contains("Java_siskin_"), "{} exports no JNI method", library.display());
    let is_ours = |name: &&str| name.starts_with("Java_siskin_") || *name == "JNI_OnLoad";
    let unexpected: Vec<&str> = exports.lines().filter(|name| !is_ours(name)).collect();
    ensure!(unexpected.is_empty(), "{} exports {unexpected:?}", library.display());
    Ok(())
}
