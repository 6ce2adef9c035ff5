//! Debian's packages.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::{
    cpus::Arch,
    shell::{Checked, cache_folder, command},
};

/// Installs the packages, unless `program` is already there.
pub fn install(program: &str, packages: &[&str]) -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    if env::split_paths(&path).any(|folder| folder.join(program).exists()) {
        return Ok(());
    }
    let listed = packages.join(" ");
    eprintln!("Installing {listed}");
    apt_as_root()?
        .arg("update")
        .run()
        .and_then(|()| {
            apt_as_root()?.args(["install", "-y", "--no-install-recommends"]).args(packages).run()
        })
        .with_context(|| format!("{program} is needed; install it (on Debian 12: {listed})"))
}

fn apt_as_root() -> Result<Command> {
    let is_root = command(["id", "-u"]).read()?.trim() == "0";
    let sudo = (!is_root).then_some("sudo");
    Ok(command(sudo.into_iter().chain(["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"])))
}

/// Takes one file or folder from a package of another release.
pub fn extract(release: &str, package: &str, file: &str, destination: &Path) -> Result<()> {
    let scratch = fetch(release, None, &["download", "-t", release], &[package])?;
    Ok(fs::rename(scratch.path().join("files").join(file), destination)?)
}

/// Makes a folder of another release's packages, and of all that they depend on. They are for
/// this machine, unless `arch` names another.
pub fn unpack(
    release: &str,
    arch: Option<Arch>,
    packages: &[&str],
    destination: &Path,
) -> Result<()> {
    let action = ["install", "-y", "--download-only", "--no-install-recommends", "-t", release];
    let scratch = fetch(release, arch, &action, packages)?;
    Ok(fs::rename(scratch.path().join("files"), destination)?)
}

/// Has an apt of our own download packages, and unpacks them into `files` of a scratch folder.
fn fetch(release: &str, arch: Option<Arch>, action: &[&str], packages: &[&str]) -> Result<TempDir> {
    eprintln!("Fetching {} from {release}", packages.join(" "));
    let scratch = tempfile::tempdir_in(cache_folder()?)?;
    let folder = scratch.path();
    for name in ["lists/partial", "cache/archives/partial", "empty"] {
        fs::create_dir_all(folder.join(name))?;
    }
    let keys = "/usr/share/keyrings/debian-archive-keyring.gpg";
    let mirror = mirror()?;
    // Backports depend on the release that they are for.
    let releases = release.strip_suffix("-backports").into_iter().chain([release]);
    let sources = releases.map(|name| format!("deb [signed-by={keys}] {mirror} {name} main\n"));
    fs::write(folder.join("sources"), sources.collect::<String>())?;
    fs::write(folder.join("status"), "")?;

    let settings = [
        ("Etc::sourcelist", "sources"),
        ("Etc::sourceparts", "empty"),
        ("State::lists", "lists"),
        ("State::status", "status"),
        ("Cache", "cache"),
    ]
    .map(|(key, name)| format!("-oDir::{key}={}", folder.join(name).display()));
    let archives = folder.join("cache/archives");
    for words in [&["update"], &[action, packages].concat()[..]] {
        let mut apt = command(["apt-get", "-qq", "-oAPT::Sandbox::User=root"]);
        if let Some(arch) = arch {
            let keys = ["Architecture", "Architectures"];
            apt.args(keys.map(|key| format!("-oAPT::{key}={}", arch.debian_name())));
        }
        apt.args(&settings).args(words).current_dir(&archives).run()?;
    }

    for entry in fs::read_dir(archives)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "deb") {
            command(["dpkg", "-x"]).arg(path).arg(folder.join("files")).run()?;
        }
    }
    Ok(scratch)
}

/// The mirror that this machine's apt already uses.
fn mirror() -> Result<String> {
    let list = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"];
    let listed = command(list).read()?;
    let mirror = listed.lines().find(|address| address.ends_with("/debian/"));
    Ok(mirror.context("apt knows no Debian mirror")?.to_owned())
}
