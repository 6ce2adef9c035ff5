//! Runs Linux programs on a PC that Bochs emulates.
//!
//! The PC boots Debian's kernel from a CD, with the programs in its initial file system, runs them
//! and switches off. It has no disk and no network, and prints to a serial port, which is a file.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};

use super::Job;
use crate::{
    setup::debian,
    shell::{Checked, cache_folder, command, work_folder},
};

/// AVX-VNNI needs a newer Bochs than Debian 12's, and AMX a newer kernel than Debian 13's.
const RELEASE: &str = "trixie-backports";
const PACKAGES: &[&str] = &[
    "bochs",
    "bochs-term",
    "bochsbios",
    "vgabios",
    "isolinux",
    "syslinux-common",
    "linux-image-cloud-amd64",
    "busybox-static",
];

/// A panic or a reboot stops the PC. Bochs misses the patching of retpolines, so they stay, and it fails
/// to return from the interrupt that starts ACPI. The rest shortens the boot.
const KERNEL_OPTIONS: &str = "console=ttyS0,115200 loglevel=1 panic=-1 reboot=triple \
    spectre_v2=retpoline,generic acpi=off nokaslr init_on_alloc=0 cryptomgr.notests \
    initcall_blacklist=ftrace_check_for_weak_functions";

/// The millions of instructions after which the PC counts as hung: several times what tests take.
const PATIENCE: &str = "50000";

/// Starts the line that follows each program's output, and gives its exit status.
const END: &str = "== ended with ";

/// The folder that those packages are unpacked in, with all that they depend on.
fn packages() -> Result<PathBuf> {
    Ok(cache_folder()?.join("bochs-backports"))
}

pub fn install() -> Result<()> {
    debian::install("genisoimage", &["genisoimage"])?;
    if !packages()?.exists() {
        debian::unpack(RELEASE, None, PACKAGES, &packages()?)?;
    }
    Ok(())
}

/// Gives what each job printed, if all succeeded. `name` keeps the files of several PCs apart, and
/// `options` are for the kernel.
pub fn run(name: &str, (cpu, options): (&str, &str), jobs: &[Job<'_>]) -> Result<Vec<String>> {
    fs::remove_dir_all(work_folder(name)?)?;
    let (folder, packages) = (work_folder(name)?, packages()?);
    write_file_system(&folder.join("root"), &packages, jobs)?;
    write_cd(&folder, &packages, options)?;
    boot(&folder, &packages, cpu)?;

    let serial = fs::read(folder.join("serial")).unwrap_or_default();
    let serial = String::from_utf8_lossy(&serial).replace('\r', "");
    let printed = successes(&serial);
    ensure!(printed.len() == jobs.len(), "a program failed; see {folder:?}\n{serial}");
    Ok(printed)
}

/// What each program printed, up to the first that failed or never ended.
fn successes(mut serial: &str) -> Vec<String> {
    let mut printed = Vec::new();
    while let Some((text, rest)) = serial.split_once(END)
        && let Some(rest) = rest.strip_prefix("0\n")
    {
        printed.push(text.to_owned());
        serial = rest;
    }
    printed
}

fn write_file_system(root: &Path, packages: &Path, jobs: &[Job<'_>]) -> Result<()> {
    copy(&packages.join("usr/bin/busybox"), &root.join("bin/busybox"))?;
    let mut init = String::from(
        "#!/bin/busybox sh\n/bin/busybox --install -s /bin\n\
         mkdir -p /proc /dev /tmp\nmount -t proc proc /proc\nmount -t devtmpfs dev /dev\n",
    );
    for (index, (program, arguments)) in jobs.iter().enumerate() {
        // The BIOS reads slowly, and symbols are most of a program.
        command(["strip", "-o"]).arg(root.join(format!("job{index}"))).arg(program).run()?;
        let libraries = command(["ldd"]).arg(program).read()?;
        for library in libraries.split_whitespace().filter_map(|word| word.strip_prefix('/')) {
            copy(&Path::new("/").join(library), &root.join(library))?;
        }
        let quoted = arguments.iter().map(|word| format!(" '{}'", word.replace('\'', r"'\''")));
        let arguments: String = quoted.collect();
        // Through a file, so that the program sees no terminal.
        init += &format!("/job{index}{arguments} >/out 2>&1\necho \"{END}$?\" >>/out\ncat /out\n");
    }
    // `stty` waits until the port has sent everything.
    fs::write(root.join("init"), init + "stty -echo\nreboot -f\n")?;
    command(["chmod", "+x"]).arg(root.join("init")).run()
}

fn write_cd(folder: &Path, packages: &Path, options: &str) -> Result<()> {
    let (root, cd) = (folder.join("root"), folder.join("cd"));
    let kernel = fs::read_dir(packages.join("usr/lib/modules"))?.next();
    copy(
        &kernel.context("Debian's package holds no kernel")??.path().join("vmlinuz"),
        &cd.join("linux"),
    )?;
    copy(&packages.join("usr/lib/ISOLINUX/isolinux.bin"), &cd.join("isolinux.bin"))?;
    copy(&packages.join("usr/lib/syslinux/modules/bios/ldlinux.c32"), &cd.join("ldlinux.c32"))?;
    fs::write(
        cd.join("isolinux.cfg"),
        format!("default linux initrd=initrd {KERNEL_OPTIONS} {options}\n"),
    )?;

    let archive = "find . | bin/busybox cpio -o -H newc >../cd/initrd 2>/dev/null";
    command(["sh", "-c", archive]).current_dir(root).run()?;
    command(["genisoimage", "-quiet", "-o", "cd.iso", "-b", "isolinux.bin", "-no-emul-boot"])
        .args(["-boot-load-size", "4", "-boot-info-table", "cd"])
        .current_dir(folder)
        .run()
}

fn boot(folder: &Path, packages: &Path, cpu: &str) -> Result<()> {
    let settings = format!(
        "cpu: {cpu}, ips=200000000, reset_on_triple_fault=0
megs: 512
romimage: file=$BXSHARE/BIOS-bochs-latest, options=fastboot
vgaromimage: file=$BXSHARE/VGABIOS-lgpl-latest
ata0-master: type=cdrom, path=cd.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial
display_library: term
sound: driver=dummy
speaker: enabled=0
panic: action=fatal
error: action=ignore
"
    );
    fs::write(folder.join("bochsrc"), settings)?;

    // Bochs needs its own release's C library. It exits with 1 even when the PC switches off.
    let libraries = packages.join("usr/lib/x86_64-linux-gnu");
    let log = File::create(folder.join("log"))?;
    command([libraries.join("ld-linux-x86-64.so.2")])
        .arg("--library-path")
        .args([&libraries, &packages.join("usr/bin/bochs-bin")])
        .args(["-q", "-f", "bochsrc", "-benchmark", PATIENCE])
        .env("LTDL_LIBRARY_PATH", libraries.join("bochs/plugins"))
        .env("BXSHARE", packages.join("usr/share/bochs"))
        .env("TERM", "dumb")
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .status()?;
    Ok(())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().expect("a file lies in a folder"))?;
    fs::copy(from, to).map(drop).with_context(|| format!("cannot copy {from:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_programs_that_end_well_count() {
        assert_eq!(successes(&format!("a\n{END}0\nb\n{END}0\n")), ["a\n", "b\n"]);
        assert_eq!(successes(&format!("a\n{END}0\nb\n{END}132\nc\n{END}0\n")), ["a\n"]);
        assert_eq!(successes(&format!("a\n{END}0\nKernel panic")), ["a\n"]);
    }
}
