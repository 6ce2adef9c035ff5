//! The C libraries, laid out as they are installed.

mod tests;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

pub use self::tests::{test, test_release};
use crate::{
    cpus::Arch,
    setup,
    shell::{Checked, command, copy_licences, empty_folder, root, target_folder},
};

const HEADER: &str = "bindings/c/include/siskin.h";
const SHARED_LIBRARY: &str = "libsiskin.so.0";

/// Builds the libraries as they are released, for this machine or for Arm Linux.
pub fn release(arch: Option<Arch>) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "this task is for Linux; see docs/c.md for other systems");
    let mut cargo = command(["cargo", "build", "--release", "-p", "siskin-c"]);
    let mut folder = target_folder();
    if let Some(arch) = arch {
        setup::compiler(arch)?;
        cargo.args(["--target", arch.triple()]);
        folder.push(arch.triple());
    }
    cargo.run()?;
    println!("{}", install(arch, &folder.join("release"), folder.join("c"))?.display());
    Ok(())
}

pub fn write_header() -> Result<()> {
    Ok(fs::write(root().join(HEADER), header()?)?)
}

fn header() -> Result<String> {
    let folder = root().join("bindings/c");
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml"));
    let builder = cbindgen::Builder::new().with_config(config.map_err(anyhow::Error::msg)?);
    let mut text = Vec::new();
    builder.with_src(folder.join("src/lib.rs")).generate()?.write(&mut text);
    Ok(String::from_utf8(text)?)
}

/// The header's types, constants and functions, one to a line.
pub fn declarations() -> Result<Vec<String>> {
    let header = fs::read_to_string(root().join(HEADER))?;
    let is_code = |line: &&str| {
        let line = line.trim_start();
        !["//", "#", "extern", "}  //"].iter().any(|it| line.starts_with(it))
    };
    let words = header.lines().filter(is_code).flat_map(str::split_whitespace);
    let code = Vec::from_iter(words).join(" ");
    // A struct is one line, since the order of its fields matters.
    let mut depth = 0;
    let ends_item = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ';' && depth == 0
    };
    let constants = header.lines().filter(|line| line.starts_with("#define SISKIN_"));
    Ok(constants.chain(code.split_inclusive(ends_item).map(str::trim)).map(String::from).collect())
}

/// The functions that the header declares.
fn declared() -> Result<BTreeSet<String>> {
    let lines = declarations()?;
    let names = lines.iter().filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    Ok(names.filter(|name| name.starts_with("siskin_")).map(String::from).collect())
}

/// Fills `prefix` from the libraries that Cargo has left in `built`, and returns it.
fn install(arch: Option<Arch>, built: &Path, prefix: PathBuf) -> Result<PathBuf> {
    let prefix = empty_folder(prefix)?;
    let (include, lib) = (empty_folder(prefix.join("include"))?, prefix.join("lib"));
    fs::copy(root().join(HEADER), include.join("siskin.h"))?;
    copy_licences(&prefix.join("share/doc/siskin"))?;

    let template = fs::read_to_string(root().join("bindings/c/siskin.pc.in"))?;
    let description = template.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    fs::write(empty_folder(lib.join("pkgconfig"))?.join("siskin.pc"), description)?;

    fs::copy(built.join("libsiskin.so"), lib.join(SHARED_LIBRARY))?;
    command(["ln", "-s", SHARED_LIBRARY, "libsiskin.so"]).current_dir(&lib).run()?;
    hide_private_symbols(arch, &built.join("libsiskin.a"), &lib)?;
    Ok(prefix)
}

/// Cargo's archive exports every symbol of every crate, which would clash with another Rust library
/// in the same program. So it is linked into one object, in which only the interface stays global.
fn hide_private_symbols(arch: Option<Arch>, archive: &Path, lib: &Path) -> Result<()> {
    let (object, functions) = (lib.join("siskin.o"), declared()?);
    // On 32-bit Arm, GNU ld 2.40 makes an object that it then crashes on.
    command([setup::lld_folder()?.join("ld.lld")])
        // Groups go by name, even a local one, so another library's could replace them.
        .args(["--relocatable", "--force-group-allocation", "--gc-sections", "--strip-debug"])
        .args(functions.iter().map(|name| format!("--undefined={name}")))
        .args([archive, Path::new("-o"), &object])
        .run()?;
    tool(arch, "objcopy")
        .args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd", "--strip-unneeded"])
        .args(functions.iter().map(|name| format!("--keep-global-symbol={name}")))
        .arg(&object)
        .run()?;
    tool(arch, "ar").arg("rcs").args([&lib.join("libsiskin.a"), &object]).run()?;
    Ok(fs::remove_file(object)?)
}

/// One of GNU's tools, for this machine or for Arm Linux.
fn tool(arch: Option<Arch>, name: &str) -> Command {
    command([arch.map_or(name.into(), |arch| format!("{}-{name}", arch.gnu_triple()))])
}
