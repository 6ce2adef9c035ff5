//! Builds `llm-cli` and the AAR for Android.

mod stand_in;
mod toolchain;

use std::{fs, path::Path};

use anyhow::{Result, ensure};

use self::toolchain::Toolchain;
use crate::{
    cpus::Arch,
    java,
    setup::{self, Use},
    shell::{Checked, command, copy_licences, empty_folder, root, target_folder, work_folder},
};

const API_LEVEL: u32 = 24;
const PAGE_BYTES: u64 = 16 << 10;
const MAX_LIBRARY_BYTES: u64 = 8_000_000;
const LIBRARY: &str = "libsiskin_jni.so";

#[derive(Clone, Copy)]
struct Abi {
    name: &'static str,
    arch: Arch,
    triple: &'static str,
}

const ABIS: [Abi; 2] = [
    Abi { name: "arm64-v8a", arch: Arch::Aarch64, triple: "aarch64-linux-android" },
    Abi { name: "armeabi-v7a", arch: Arch::Armv7, triple: "armv7-linux-androideabi" },
];

impl Abi {
    fn clang_target(self) -> String {
        format!("{}{API_LEVEL}", self.triple.replace("armv7", "armv7a"))
    }
}

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> Result<()> {
    let toolchain = Toolchain::find()?;
    compile(&toolchain)?;

    let output = empty_folder(target_folder().join("android"))?;
    let contents = empty_folder(work_folder("aar")?)?;
    for abi in ABIS {
        let folder = empty_folder(output.join(abi.name))?;
        for name in ["llm-cli", LIBRARY] {
            let built = target_folder().join(abi.triple).join("release").join(name);
            let file = folder.join(name);
            toolchain.llvm("strip")?.arg(built).arg("-o").arg(&file).run()?;
            check_alignment(&toolchain, &file)?;
            report(&file)?;
        }
        check_library(&toolchain, &folder.join(LIBRARY))?;
        let packed = empty_folder(contents.join("jni").join(abi.name))?;
        fs::copy(folder.join(LIBRARY), packed.join(LIBRARY))?;
    }

    java::build_library(&contents.join("classes.jar"))?;
    for entry in fs::read_dir(root().join("bindings/android/aar"))? {
        let entry = entry?;
        fs::copy(entry.path(), contents.join(entry.file_name()))?;
    }
    copy_licences(&contents.join("META-INF"))?;
    let archive = output.join("siskin.aar");
    java::zip(&contents, &archive)?;
    report(&archive)
}

fn compile(toolchain: &Toolchain) -> Result<()> {
    // The hub feature is left out: on Android, its TLS asks a Java VM for the system's roots.
    let mut cargo = command(["cargo", "build", "--release", "--no-default-features"]);
    cargo.args(["-p", "siskin-cli", "-p", "siskin-android"]);
    cargo.args(["--config", "bindings/android/profile.toml"]);
    for abi in ABIS {
        setup::rust_target(abi.triple, Use::Build)?;
        let name = abi.triple.to_uppercase().replace('-', "_");
        cargo.env(format!("CARGO_TARGET_{name}_LINKER"), toolchain.linker(abi)?);
        cargo.args(["--target", abi.triple]);
    }
    cargo.run()
}

fn check_alignment(toolchain: &Toolchain, file: &Path) -> Result<()> {
    let headers = toolchain.llvm("readelf")?.arg("--program-headers").arg(file).read()?;
    let mut segments = headers.lines().filter(|line| line.trim_start().starts_with("LOAD"));
    let alignment = |line: &str| u64::from_str_radix(line.rsplit_once("0x")?.1, 16).ok();
    let is_aligned = segments.all(|line| alignment(line) >= Some(PAGE_BYTES));
    ensure!(is_aligned, "{} is not aligned for 16 KB pages; is RUSTFLAGS set?", file.display());
    Ok(())
}

fn check_library(toolchain: &Toolchain, library: &Path) -> Result<()> {
    let (name, bytes) = (library.display(), fs::metadata(library)?.len());
    ensure!(bytes < MAX_LIBRARY_BYTES, "{name} has {bytes} bytes, and must stay under 8 MB");

    let list = ["--dynamic", "--defined-only", "--format=just-symbols"];
    let exports = toolchain.llvm("nm")?.args(list).arg(library).read()?;
    let is_ours = |name: &&str| name.starts_with("Java_siskin_") || *name == "JNI_OnLoad";
    let unexpected: Vec<&str> = exports.lines().filter(|name| !is_ours(name)).collect();
    ensure!(unexpected.is_empty(), "{name} exports {unexpected:?}");
    Ok(())
}

fn report(file: &Path) -> Result<()> {
    println!("{} ({:.1} MB)", file.display(), fs::metadata(file)?.len() as f64 / 1e6);
    Ok(())
}
