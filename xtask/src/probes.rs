//! Shows that each emulated CPU lacks what it should. Passing on an emulator that ran every
//! instruction would prove nothing.

use std::{fs, path::PathBuf, process::ExitStatus};

use anyhow::{Result, ensure};

use crate::{
    cpus::{Arch, Cpu},
    setup,
    shell::{Checked, command, work_folder},
};

/// A name, and instructions that need the feature of that name.
type Probe = (&'static str, &'static str);

const AARCH64: &[Probe] = &[
    ("neon", "add v0.4s, v0.4s, v0.4s"),
    ("dotprod", "sdot v0.4s, v1.16b, v2.16b"),
    ("i8mm", "smmla v0.4s, v1.16b, v2.16b"),
    ("sve", "ptrue p0.b"),
    ("sme", "smstart; fmopa za0.s, p0/m, p0/m, z0.s, z1.s; smstop"),
    ("sme2", "smstart; ptrue pn8.b; smstop"),
    ("neon-while-streaming", "smstart; add v0.4s, v0.4s, v0.4s; smstop"),
];

const ARMV7: &[Probe] = &[
    ("neon", "vadd.i32 q0, q0, q0"),
    ("f16", "vcvtb.f32.f16 s0, s0"),
    ("fma", "vfma.f32 s0, s1, s2"),
    ("dotprod", "vsdot.s8 q0, q1, q2"),
    ("armv8", "vmaxnm.f32 s0, s1, s2"),
];

/// Checks that the CPU runs the probes that its row lists, and raises SIGILL on the rest.
pub fn check(cpu: &Cpu) -> Result<()> {
    let probes = match cpu.arch {
        Arch::Aarch64 => AARCH64,
        Arch::Armv7 => ARMV7,
    };
    let mut trapped = Vec::new();
    for &(name, code) in probes {
        let program = assemble(cpu, code)?;
        // QEMU may leave a core file where it runs.
        let mut qemu = command(cpu.runner()?);
        let status = qemu.arg(program).current_dir(work_folder("probes")?).output()?.status;
        if cpu.runs.contains(&name) {
            ensure!(status.success(), "{} should run `{code}` ({status})", cpu.name);
        } else {
            ensure!(is_illegal_instruction(status), "{} should trap `{code}` ({status})", cpu.name);
            trapped.push(name);
        }
    }
    println!("{:12} runs {}; traps {}", cpu.name, cpu.runs.join(", "), trapped.join(", "));
    Ok(())
}

fn assemble(cpu: &Cpu, code: &str) -> Result<PathBuf> {
    let (features, exit) = match cpu.arch {
        Arch::Aarch64 => ("+dotprod,+i8mm,+sve,+sme2", "mov x0, #0; mov x8, #93; svc #0"),
        Arch::Armv7 => ("+v8.2a,+neon,+fp-armv8,+dotprod", "mov r0, #0; mov r7, #1; svc #0"),
    };
    let program = work_folder("probes")?.join(cpu.name);
    let (source, object) = (program.with_extension("s"), program.with_extension("o"));
    fs::write(&source, format!(".global _start\n_start: {code}; {exit}\n"))?;
    command([
        &setup::llvm("mc")?,
        "-filetype=obj",
        "-triple",
        cpu.arch.triple(),
        "-mattr",
        features,
    ])
    .args([&source, &"-o".into(), &object])
    .run()?;
    command([&cpu.arch.gcc(), "-nostdlib", "-static", "-o"]).args([&program, &object]).run()?;
    Ok(program)
}

fn is_illegal_instruction(status: ExitStatus) -> bool {
    cfg_select! {
        unix => std::os::unix::process::ExitStatusExt::signal(&status) == Some(4),
        _ => false,
    }
}
