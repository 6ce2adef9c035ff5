//! The NDK's tools, or what stands in for them.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{abi::Abi, stand_in};
use crate::{setup, shell::command};

pub enum Toolchain {
    /// The folder of an NDK's programs.
    Ndk(PathBuf),
    StandIn,
}

impl Toolchain {
    /// The NDK that the environment names, or else the newest in the SDK, or else the stand-in.
    pub fn find() -> Result<Self> {
        let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let named = folder("ANDROID_NDK_HOME").or_else(|| folder("ANDROID_NDK_ROOT"));
        let Some(ndk) = named.or_else(|| newest(&folder("ANDROID_HOME")?.join("ndk"))) else {
            eprintln!("Found no NDK, so linking without one");
            return Ok(Self::StandIn);
        };
        eprintln!("Using the NDK in {}", ndk.display());
        let hosts = subfolders(&ndk.join("toolchains/llvm/prebuilt"));
        let programs = hosts.map(|host| host.join("bin")).find(|programs| programs.exists());
        programs.map(Self::Ndk).with_context(|| format!("{} holds no NDK", ndk.display()))
    }

    pub fn linker(&self, abi: Abi) -> Result<PathBuf> {
        let extension = if cfg!(windows) { ".cmd" } else { "" };
        match self {
            Self::Ndk(folder) => {
                Ok(folder.join(format!("{}-clang{extension}", abi.clang_target())))
            }
            Self::StandIn => stand_in::linker(abi),
        }
    }

    /// One of LLVM's tools, such as `strip`.
    pub fn llvm(&self, tool: &str) -> Result<Command> {
        Ok(match self {
            Self::Ndk(folder) => command([folder.join(format!("llvm-{tool}"))]),
            Self::StandIn => command([setup::llvm(tool)?]),
        })
    }
}

/// The subfolder whose name is the highest version, such as `28.2.13676358`.
fn newest(folder: &Path) -> Option<PathBuf> {
    subfolders(folder).max_by_key(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.split('.').map_while(|number| number.parse().ok()).collect::<Vec<u32>>()
    })
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir())
}
