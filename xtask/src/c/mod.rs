//! The C libraries, laid out as they are installed.

mod project;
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

/// A header, and what cbindgen makes it from in `bindings/c`.
struct Header {
    name: &'static str,
    source: &'static str,
    config: &'static str,
}

const HEADERS: [Header; 2] = [
    Header { name: "siskin.h", source: "src/lib.rs", config: "cbindgen.toml" },
    Header {
        name: "siskin_tensor.h",
        source: "src/tensor/mod.rs",
        config: "src/tensor/cbindgen.toml",
    },
];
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
    HEADERS.iter().try_for_each(|header| Ok(fs::write(header.path(), header.generate()?)?))
}

impl Header {
    fn path(&self) -> PathBuf {
        root().join("bindings/c/include").join(self.name)
    }

    fn generate(&self) -> Result<String> {
        let folder = root().join("bindings/c");
        let config = cbindgen::Config::from_file(folder.join(self.config));
        let builder = cbindgen::Builder::new().with_config(config.map_err(anyhow::Error::msg)?);
        let mut text = Vec::new();
        builder.with_src(folder.join(self.source)).generate()?.write(&mut text);
        Ok(String::from_utf8(text)?)
    }
}

/// The types, constants and functions of both headers, one to a line.
pub fn declarations() -> Result<Vec<String>> {
    let texts = HEADERS.iter().map(|header| fs::read_to_string(header.path()));
    let header = texts.collect::<Result<String, _>>()?;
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

/// The functions that the headers declare.
fn declared() -> Result<BTreeSet<String>> {
    let lines = declarations()?;
    let names = lines.iter().filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    Ok(names.filter(|name| name.starts_with("siskin_")).map(String::from).collect())
}

/// Fills `prefix` from the libraries that Cargo has left in `built`, and returns it.
fn install(arch: Option<Arch>, built: &Path, prefix: PathBuf) -> Result<PathBuf> {
    let prefix = empty_folder(prefix)?;
    let (include, lib) = (empty_folder(prefix.join("include"))?, prefix.join("lib"));
    for header in &HEADERS {
        fs::copy(header.path(), include.join(header.name))?;
    }
    copy_licences(&prefix.join("share/doc/siskin"))?;

    describe_package(arch, &lib)?;
    fs::copy(built.join("libsiskin.so"), lib.join(SHARED_LIBRARY))?;
    command(["ln", "-s", SHARED_LIBRARY, "libsiskin.so"]).current_dir(&lib).run()?;
    hide_private_symbols(arch, &built.join("libsiskin.a"), &lib)?;
    Ok(prefix)
}

/// Writes the files by which pkg-config and CMake find the libraries.
fn describe_package(arch: Option<Arch>, lib: &Path) -> Result<()> {
    let pointer_bytes = match arch {
        None => size_of::<usize>(),
        Some(Arch::Aarch64) => 8,
        Some(Arch::Armv7) => 4,
    };
    for (source, target) in [
        ("siskin.pc.in", "pkgconfig/siskin.pc"),
        ("cmake/siskin-config.cmake", "cmake/siskin/siskin-config.cmake"),
        ("cmake/siskin-config-version.cmake.in", "cmake/siskin/siskin-config-version.cmake"),
    ] {
        let text = fs::read_to_string(root().join("bindings/c").join(source))?
            .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
            .replace("@POINTER_BYTES@", &pointer_bytes.to_string());
        let target = lib.join(target);
        fs::create_dir_all(target.with_file_name(""))?;
        fs::write(target, text)?;
    }
    Ok(())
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
