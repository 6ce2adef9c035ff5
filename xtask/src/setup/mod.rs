//! Installs whatever a task needs and the machine lacks.

pub mod android;
pub mod debian;
mod standard_library;
pub mod vulkan;

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
pub use standard_library::{Use, lld_folder, rust_sources, rust_target};

use crate::{
    cpus::{Arch, Cpu, Qemu},
    shell::{Checked, cache_folder, command, root},
};

/// The cross compiler and the standard library, and Cargo's settings for both.
pub fn compiler(arch: Arch) -> Result<()> {
    c_compiler(arch)?;
    rust_target(arch.triple(), Use::Build)?;
    write_cargo_settings()
}

/// The cross compiler and its C library.
fn c_compiler(arch: Arch) -> Result<()> {
    let c_library = format!("libc6-dev-{}-cross", arch.debian_name());
    debian::install(&arch.gcc(), &[&format!("gcc-{}", arch.gnu_triple()), &c_library])
}

/// The QEMU that emulates this CPU.
pub fn emulator(cpu: &Cpu) -> Result<()> {
    debian::install("qemu-aarch64", &["qemu-user"])?;
    let path = qemu_path(cpu.arch, cpu.qemu)?;
    let release = match cpu.qemu {
        Qemu::V7 => return Ok(()),
        _ if path.exists() => return Ok(()),
        Qemu::V10 => "trixie",
        Qemu::V11 => "trixie-backports",
    };
    // These builds are static, so they run on an older system.
    debian::extract(release, "qemu-user", &format!("usr/bin/{}", cpu.arch.qemu()), &path)
}

/// Where a QEMU from a later Debian is kept.
pub fn qemu_path(arch: Arch, qemu: Qemu) -> Result<PathBuf> {
    let suffix = if qemu == Qemu::V10 { "-10" } else { "" };
    Ok(cache_folder()?.join(format!("{}{suffix}", arch.qemu())))
}

/// One of LLVM's tools, in a version that knows SME2.
pub fn llvm(tool: &str) -> Result<String> {
    let program = format!("llvm-{tool}-22");
    debian::install(&program, &["llvm-22"])?;
    Ok(program)
}

/// A program that Debian has in a package of the same name.
pub fn program(name: &str) -> Result<&str> {
    debian::install(name, &[name])?;
    Ok(name)
}

/// The Java compiler, and the tools that come with it.
pub fn jdk() -> Result<()> {
    debian::install("javac", &["default-jdk-headless"])
}

/// JUnit's archive.
pub fn junit() -> Result<&'static str> {
    let archive = "/usr/share/java/junit4.jar";
    debian::install(archive, &["junit4"])?;
    Ok(archive)
}

/// `cargo-semver-checks`, which neither Debian 12 nor conda-forge has.
pub fn semver_checks() -> Result<PathBuf> {
    const VERSION: &str = "0.51.0";
    let folder = cache_folder()?.join(format!("cargo-semver-checks-{VERSION}"));
    let program = folder.join("bin/cargo-semver-checks");
    if !program.exists() {
        // Optimising it would take far longer than it runs.
        command(["cargo", "install", "--locked", "--debug", "--root"])
            .arg(folder)
            .arg(format!("cargo-semver-checks@{VERSION}"))
            .envs([("CARGO_PROFILE_DEV_OPT_LEVEL", "0"), ("CARGO_PROFILE_DEV_DEBUG", "false")])
            .run()?;
    }
    Ok(program)
}

/// Where a program is, after installing Debian's packages if it was missing.
pub fn locate(name: &str, packages: &[&str]) -> Result<PathBuf> {
    // Debian keeps servers in a folder that is only on root's path.
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = || env::split_paths(&path).chain(["/usr/sbin".into()]);
    let find = || folders().map(|folder| folder.join(name)).find(|file| file.exists());
    if find().is_none() {
        debian::install(name, packages)?;
    }
    find().with_context(|| format!("{name} is not on the path"))
}

/// Lets plain `cargo build` and `cargo test` take `--target`.
fn write_cargo_settings() -> Result<()> {
    let mut settings = String::from("# Written by `cargo xtask setup`.\n");
    let foreign = |arch: &Arch| !arch.triple().starts_with(std::env::consts::ARCH);
    for arch in Arch::ALL.into_iter().filter(foreign) {
        let (triple, linker) = (arch.triple(), arch.gcc());
        let qemu = arch.usual_cpu().runner()?;
        // With this variable, the programs that a test starts are emulated too.
        let runner =
            [vec!["env".into(), format!("SISKIN_RUNNER={}", qemu.join(" "))], qemu].concat();
        settings += &format!("\n[target.{triple}]\nlinker = {linker:?}\nrunner = {runner:?}\n");
    }
    Ok(fs::write(root().join(".cargo/cross.toml"), settings)?)
}
