//! Keeps the committed SPIR-V equal to what its GLSL compiles to, so that building needs no SDK.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::{
    setup,
    shell::{Checked, command, empty_folder, in_parallel, root, summarize, work_folder},
};

const SOURCES: &str = "kernels/vulkan/shaders";
const COMMITTED: &str = "kernels/vulkan/spirv";
const REMEDY: &str = "run `cargo xtask shaders --write`";

/// Shaders whose names end in one of these may ask for a device's optional features.
const TUNED: [&str; 2] = ["_dot", "_matrix"];

pub fn run(write: bool) -> Result<()> {
    let tools = setup::vulkan::shader_compiler()?;
    let (compiled, committed) = (empty_folder(work_folder("shaders")?)?, root().join(COMMITTED));
    fs::create_dir_all(&committed)?;
    let names = names()?;
    let mut results = in_parallel(&names, |name| {
        let file = format!("{name}.spv");
        let spirv = compile(&tools, name, &compiled.join(&file)).context(name.clone())?;
        if !fs::read(committed.join(&file)).is_ok_and(|found| found == spirv) {
            ensure!(write, "{COMMITTED}/{file} is out of date; {REMEDY}");
            fs::write(committed.join(&file), spirv)?;
        }
        Ok(())
    });

    for path in files(&committed)? {
        if !names.iter().any(|name| path == committed.join(format!("{name}.spv"))) {
            results.push(remove_stale(&path, write));
        }
    }
    summarize(results)
}

/// The names of all shaders.
pub fn names() -> Result<Vec<String>> {
    let name = |path: &PathBuf| Some(path.file_name()?.to_str()?.strip_suffix(".comp")?.to_owned());
    Ok(files(&root().join(SOURCES))?.iter().filter_map(name).collect())
}

fn files(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

fn remove_stale(path: &Path, write: bool) -> Result<()> {
    ensure!(write, "{} comes from no shader; {REMEDY}", path.display());
    Ok(fs::remove_file(path)?)
}

/// Compiles a shader, and checks what comes of it.
fn compile(tools: &Path, name: &str, output: &Path) -> Result<Vec<u8>> {
    command([tools.join("glslc")])
        .args(["--target-env=vulkan1.1", "-O", "-Werror", &format!("{SOURCES}/{name}.comp"), "-o"])
        .arg(output)
        .run()?;
    command([tools.join("spirv-val")]).args(["--target-env", "vulkan1.1"]).arg(output).run()?;
    check_capabilities(name, &command([&tools.join("spirv-dis"), output]).read()?)?;
    Ok(fs::read(output)?)
}

/// A plain shader must run on every device.
fn check_capabilities(name: &str, assembly: &str) -> Result<()> {
    let declared = assembly.lines().filter_map(|line| line.trim().strip_prefix("OpCapability "));
    let declared: Vec<_> = declared.collect();
    ensure!(
        declared == ["Shader"] || TUNED.iter().any(|suffix| name.ends_with(suffix)),
        "a plain shader may declare only the capability Shader, not {declared:?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tuned_shader_may_declare_more_than_shader() {
        let plain = "; SPIR-V\n    OpCapability Shader\n";
        let tuned = format!("{plain}    OpCapability Float16\n");
        assert!(check_capabilities("norm", plain).is_ok());
        assert!(check_capabilities("norm", &tuned).is_err());
        assert!(check_capabilities("product_matrix", &tuned).is_ok());
    }
}
