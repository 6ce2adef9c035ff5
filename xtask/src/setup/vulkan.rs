//! The shader compiler, the Vulkan drivers and the validation layers. None is installed on the system.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::debian;
use crate::{
    cpus::Arch,
    shell::{Checked, cache_folder, command},
};

/// These three decide the bytes of the committed SPIR-V.
const COMPILER: &[&str] = &["shaderc=2026.3", "glslang=16.6.0", "spirv-tools=2026.4"];
const LAVAPIPE: &[&str] =
    &["mesa-lavapipe=26.2", "vulkan-validation-layers=1.4.341", "libvulkan-loader=1.4.341"];
const CHROMIUM: &str = "chromium-common=150.*";
/// The shaders' budgets are this version's counts.
const MESA: &[&str] = &["mesa-vulkan-drivers=26.1.*", "mesa-drm-shim=26.1.*"];

/// The folder of `glslc` and the SPIR-V tools.
pub fn shader_compiler() -> Result<PathBuf> {
    Ok(conda_forge("shaderc", COMPILER)?.join("bin"))
}

/// A prefix with lavapipe, the Vulkan loader and the validation layers.
pub fn lavapipe() -> Result<PathBuf> {
    conda_forge("lavapipe", LAVAPIPE)
}

/// The variables with which a binding's tests take lavapipe as their GPU. They are none where it
/// cannot be had, and those tests then say that they are skipped.
pub fn test_device() -> Result<Vec<(&'static str, PathBuf)>> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Ok(Vec::new());
    }
    let prefix = lavapipe()?;
    Ok(vec![
        ("LD_LIBRARY_PATH", prefix.join("lib")),
        ("VK_DRIVER_FILES", prefix.join("share/vulkan/icd.d/lvp_icd.x86_64.json")),
        ("SISKIN_TEST_DEVICE", "vulkan".into()),
    ])
}

/// The folder of Chromium's libraries, among them SwiftShader and newer validation layers.
pub fn chromium() -> Result<PathBuf> {
    cached("chromium", &[CHROMIUM], |folder| {
        debian::extract("bookworm", CHROMIUM, "usr/lib/chromium", folder)
    })
}

/// A root with Mesa's drivers for real GPUs, their drm-shims, and the C library that they need.
pub fn mesa(arch: Option<Arch>) -> Result<PathBuf> {
    let name = format!("mesa-{}", arch.map_or("host", Arch::debian_name));
    cached(&name, MESA, |folder| debian::unpack("trixie-backports", arch, MESA, folder))
}

fn conda_forge(name: &str, packages: &[&str]) -> Result<PathBuf> {
    cached(name, packages, |prefix| {
        eprintln!("Fetching {} from conda-forge", packages.join(" "));
        let mut micromamba = command(["micromamba", "create", "-qy", "-c", "conda-forge", "-p"]);
        micromamba.arg(prefix).args(packages).run()
    })
}

/// A folder of the cache, which `make` makes anew unless it holds just these packages.
fn cached(name: &str, packages: &[&str], make: impl Fn(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = cache_folder()?.join(name);
    let (list, wanted) = (folder.join("packages.txt"), packages.join(" "));
    if !fs::read_to_string(&list).is_ok_and(|listed| listed == wanted) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        make(&folder).with_context(|| format!("cannot get {wanted}, as {} asks", file!()))?;
        fs::write(list, wanted)?;
    }
    Ok(folder)
}
