//! What can be known of the GPUs and their drivers without loading one.

use std::ffi::OsString;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// How Linux shows a GPU: Mesa's and most others', NVIDIA's, WSL's, and those of Arm boards.
const NODES: [&str; 8] = [
    "/dev/dri",
    "/dev/nvidiactl",
    "/dev/nvhost-gpu",
    "/dev/dxg",
    "/dev/kgsl-3d0",
    "/dev/mali0",
    "/dev/galcore",
    "/dev/pvr_sync",
];

const MANIFESTS: [&str; 3] =
    ["/etc/vulkan/icd.d", "/usr/share/vulkan/icd.d", "/usr/local/share/vulkan/icd.d"];

/// The loader's variables that name a driver's manifest.
const NAMED_DRIVERS: [&str; 3] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"];

/// Whether it is worth loading the drivers, which takes tens of milliseconds for a software one.
pub(super) fn may_have_gpu() -> bool {
    !cfg!(target_os = "linux") || nodes().contains(&true) || !driver_variables().is_empty()
}

fn nodes() -> [bool; NODES.len()] {
    NODES.map(|node| Path::new(node).exists())
}

fn driver_variables() -> Vec<(OsString, OsString)> {
    let is_vulkans = |name: &OsString| name.as_encoded_bytes().starts_with(b"VK_");
    let mut variables: Vec<_> = env::vars_os().filter(|(name, _)| is_vulkans(name)).collect();
    variables.sort();
    variables
}

/// Differs when the environment would put other drivers or layers in the way.
pub(super) fn environment() -> impl Hash {
    (driver_variables(), ["LD_LIBRARY_PATH", "LD_PRELOAD"].map(env::var_os))
}

/// Differs once a GPU or a driver has been added, removed or updated, as far as files show that.
pub(super) fn installation() -> impl Hash {
    let entries = MANIFESTS.into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut manifests: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    manifests.sort();
    for list in NAMED_DRIVERS.into_iter().filter_map(env::var_os) {
        manifests.extend(env::split_paths(&list));
    }
    let modified = |path: PathBuf| (fs::metadata(&path).and_then(|it| it.modified()).ok(), path);
    (nodes(), Vec::from_iter(manifests.into_iter().map(modified)))
}
