//! What the linker needs of an NDK, made without one: start-up code, an unwinder, and libraries that
//! hold only the names of Android's. A phone supplies the real ones when the program is loaded.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::abi::Abi;
use crate::{
    setup,
    shell::{Checked, command, root, work_folder},
};

const IMPORTS: &str = include_str!("imports.txt");

const UNWINDER_SOURCES: [&str; 6] = [
    "libunwind.cpp",
    "Unwind-EHABI.cpp",
    "UnwindLevel1.c",
    "UnwindLevel1-gcc-ext.c",
    "UnwindRegistersRestore.S",
    "UnwindRegistersSave.S",
];

/// Returns a program that links as the NDK's compiler for this ABI does.
pub fn linker(abi: Abi) -> Result<PathBuf> {
    let sysroot = work_folder(&format!("sysroot-{}", abi.name))?;
    let libraries = sysroot.join("usr/lib");
    fs::create_dir_all(&libraries)?;

    let linker = sysroot.join("clang");
    let script = format!(
        "#!/bin/sh\nexec {} --target={} --sysroot=\"${{0%/*}}\" -B'{}' -fuse-ld=lld -Qunused-arguments \"$@\"\n",
        setup::program("clang-22")?,
        abi.clang_target(),
        setup::lld_folder()?.display(),
    );
    fs::write(&linker, script)?;
    command(["chmod", "+x"]).arg(&linker).run()?;
    let clang = || {
        let mut clang = command([&linker]);
        clang.args(["-O2", "-fPIC"]).current_dir(&libraries);
        clang
    };

    let start = root().join("xtask/src/android/start.c");
    clang().args(["-c", "-o", "crtbegin_dynamic.o"]).arg(start).run()?;
    for empty in ["crtend_android.o", "crtbegin_so.o", "crtend_so.o"] {
        clang().args(["-c", "-xc", "/dev/null", "-o", empty]).run()?;
    }
    for (library, assembly) in system_libraries()? {
        fs::write(libraries.join("names.s"), assembly)?;
        let soname = format!("-Wl,-soname,{library}");
        clang().args(["-shared", "-nostdlib", "names.s", "-o", library, &soname]).run()?;
    }
    build_unwinder(abi, clang(), &sysroot, &libraries)?;
    Ok(linker)
}

/// Each system library's name, and assembly that defines its symbols.
fn system_libraries() -> Result<Vec<(&'static str, String)>> {
    let mut libraries: Vec<(&str, String)> = Vec::new();
    for word in
        IMPORTS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
    {
        if let Some(library) = word.strip_suffix(':') {
            libraries.push((library, String::new()));
        } else {
            let (_, assembly) =
                libraries.last_mut().context("a symbol comes before any library")?;
            *assembly += &format!(".globl {word}\n{word}:\n");
        }
    }
    Ok(libraries)
}

/// Builds LLVM's libunwind, as the NDK has it, from the copy in Rust's sources.
fn build_unwinder(abi: Abi, mut clang: Command, sysroot: &Path, libraries: &Path) -> Result<()> {
    let sources = setup::rust_sources()?.join("rust/src/llvm-project/libunwind");

    // glibc's headers stand in for Bionic's. They agree on all that is used, once locks and the
    // cache that they guard are left out and errno is renamed. Debian lacks one for soft floats.
    let (gnu_triple, package) = abi.glibc;
    let headers = format!("/usr/{gnu_triple}/include");
    setup::debian::install(&format!("{headers}/stdio.h"), &[package])?;
    fs::create_dir_all(sysroot.join("usr/include/gnu"))?;
    fs::write(sysroot.join("usr/include/gnu/stubs-soft.h"), "")?;
    clang.arg(format!("-idirafter{headers}"));
    clang.args([
        "-D_LIBUNWIND_HAS_NO_THREADS",
        "-D_LIBUNWIND_NO_HEAP",
        "-D__errno_location=__errno",
    ]);

    clang.args(["-DNDEBUG", "-D_LIBUNWIND_IS_NATIVE_ONLY", "-D_LIBUNWIND_USE_DLADDR=0"]);
    clang.args(["-D_LIBUNWIND_HIDE_SYMBOLS", "-fvisibility=hidden"]);
    clang.args(["-fno-exceptions", "-fno-rtti", "-funwind-tables", "-c", "-I"]);
    clang.arg(sources.join("include"));
    clang.args(UNWINDER_SOURCES.map(|name| sources.join("src").join(name))).run()?;

    let objects = UNWINDER_SOURCES.map(|name| Path::new(name).with_extension("o"));
    command([&setup::llvm("ar")?, "rcs", "libunwind.a"]).args(objects).current_dir(libraries).run()
}
