//! Builds the AAR, `llm-cli` and the sample app for Android.

mod abi;
mod apk;
mod native;
mod pages;
mod sample;
mod stand_in;
mod toolchain;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use self::{
    abi::{ABIS, Abi},
    native::{CLI, LIBRARY},
    toolchain::Toolchain,
};
use crate::{
    java,
    shell::{copy_licences, empty_folder, root, target_folder, work_folder},
};

#[derive(clap::Args)]
pub struct Args {
    /// Build only for these ABIs
    #[arg(long, value_enum, value_delimiter = ',', default_values_t = ABIS)]
    abi: Vec<Abi>,

    /// Build only the larger AAR, which also reads pictures and has WordPiece
    #[arg(long)]
    full: bool,

    /// Only lint the sample app and test it on this machine's JVM, with no cross build
    #[arg(long, conflicts_with_all = ["abi", "full"])]
    test_sample: bool,
}

pub fn run(args: &Args) -> Result<()> {
    if args.test_sample {
        return sample::test();
    }
    let toolchain = Toolchain::find()?;
    if args.full { build_full(&toolchain, &args.abi) } else { build(&toolchain, &args.abi) }
}

fn build(toolchain: &Toolchain, abis: &[Abi]) -> Result<()> {
    native::compile(toolchain, abis, &[])?;
    let output = empty_folder(target_folder().join("android"))?;
    for &abi in abis {
        let library = native::finish(toolchain, abi, LIBRARY, &output)?;
        let (bytes, limit) = (report(&library)?, abi.max_bytes);
        ensure!(bytes < limit, "{} must stay under {limit} bytes", library.display());

        let cli = native::finish(toolchain, abi, CLI, &output)?;
        report(&cli)?;
        // Android unpacks only what is named as a library, and an app may start nothing else.
        let folder = empty_folder(output.join("jniLibs").join(abi.name))?;
        fs::hard_link(cli, folder.join("libllm_cli.so"))?;
    }
    let aar = pack(abis, &output, "siskin.aar")?;

    match toolchain {
        Toolchain::Ndk(_) => eprintln!("Build bindings/android/sample with Android Studio"),
        Toolchain::StandIn => {
            let file = output.join("sample.apk");
            apk::build(&aar, &output.join("jniLibs"), &file)?;
            report(&file)?;
        }
    }
    Ok(())
}

fn build_full(toolchain: &Toolchain, abis: &[Abi]) -> Result<()> {
    native::compile(toolchain, abis, &["--lib", "--features", "tokenizers,vision"])?;
    let output = empty_folder(target_folder().join("android-full"))?;
    for &abi in abis {
        report(&native::finish(toolchain, abi, LIBRARY, &output)?)?;
    }
    pack(abis, &output, "siskin-full.aar").map(drop)
}

/// Writes an AAR beside the ABIs' folders, with the library of each.
fn pack(abis: &[Abi], output: &Path, name: &str) -> Result<PathBuf> {
    let contents = empty_folder(work_folder("aar")?)?;
    for abi in abis {
        let packed = empty_folder(contents.join("jni").join(abi.name))?;
        fs::copy(output.join(abi.name).join(LIBRARY), packed.join(LIBRARY))?;
    }
    java::build_library(&contents.join("classes.jar"))?;
    for entry in fs::read_dir(root().join("bindings/android/aar"))? {
        let entry = entry?;
        fs::copy(entry.path(), contents.join(entry.file_name()))?;
    }
    copy_licences(&contents.join("META-INF"))?;
    let archive = output.join(name);
    java::zip(&contents, &archive)?;
    report(&archive)?;
    Ok(archive)
}

/// Prints a file's size, and returns it.
fn report(file: &Path) -> Result<u64> {
    let bytes = fs::metadata(file)?.len();
    println!("{} ({bytes} bytes)", file.display());
    Ok(bytes)
}
