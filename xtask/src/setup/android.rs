//! The parts of Android's SDK that Debian 12 lacks, from Debian 11. Neither is installed on the system.

use std::{path::PathBuf, process::Command};

use anyhow::Result;

use super::debian;
use crate::shell::{cache_folder, command};

/// Android's classes and resources. Debian has none newer than API 23.
pub fn platform() -> Result<PathBuf> {
    archive("libandroid-23-java", "com.android.android-23.jar")
}

/// The compiler from Java's bytecode to Dalvik's.
pub fn dx() -> Result<Command> {
    let mut java = command(["java", "-classpath"]);
    java.arg(archive("dalvik-exchange", "com.android.dx-10.0.0.jar")?);
    java.arg("com.android.dx.command.Main");
    Ok(java)
}

fn archive(package: &str, name: &str) -> Result<PathBuf> {
    let file = cache_folder()?.join(name);
    if !file.exists() {
        debian::extract("bullseye", package, &format!("usr/share/java/{name}"), &file)?;
    }
    Ok(file)
}
