//! Builds a CMake project outside the tree, against a copy of the installed libraries.

use std::{fs, path::Path};

use anyhow::Result;

use crate::{
    setup,
    shell::{Checked, command, root},
};

const FILES: [&str; 3] =
    ["tests/project/CMakeLists.txt", "tests/project/both_headers.cpp", "examples/layer.c"];

pub fn check(prefix: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (moved, build) = (folder.path().join("moved"), folder.path().join("build"));
    command(["cp", "-a"]).args([prefix, &moved]).run()?;
    for file in FILES.map(|file| root().join("bindings/c").join(file)) {
        fs::copy(&file, folder.path().join(file.file_name().unwrap_or_default()))?;
    }

    setup::program("make")?;
    let mut cmake = command([setup::program("cmake")?, "-S"]);
    cmake.arg(folder.path()).arg("-B").arg(&build).env("CMAKE_PREFIX_PATH", &moved).read()?;
    command(["cmake", "--build"]).arg(&build).read()?;
    command(["ctest", "--output-on-failure", "--no-tests=error"]).current_dir(&build).run()
}
