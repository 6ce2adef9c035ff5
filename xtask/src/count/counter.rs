//! Counts the instructions that a program runs on an emulated CPU.

use std::{
    collections::HashMap,
    ffi::OsString,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::Stdio,
};

use anyhow::{Context, Result, ensure};

use crate::{
    cpus::{Cpu, Qemu},
    shell::{Checked, command, work_folder},
};

pub struct Counter {
    plugin: PathBuf,
}

impl Counter {
    pub fn new() -> Result<Self> {
        let plugin = work_folder("count")?.join("plugin.so");
        command(["cc", "-std=c2x", "-O2", "-shared", "-fPIC", "xtask/src/count/plugin.c", "-o"])
            .arg(&plugin)
            .run()?;
        Ok(Self { plugin })
    }

    /// Runs a program that prints little, and returns the count.
    pub fn count(&self, cpu: &Cpu, program: &[OsString]) -> Result<u64> {
        // A count needs no right answers, so the oldest QEMU does for SME.
        let version = if cpu.tier() == "sme" { Qemu::V7 } else { cpu.qemu };
        let mut qemu = command(cpu.runner_on(version)?);
        match version {
            Qemu::V7 => {
                let output = qemu.arg("-plugin").arg(&self.plugin).args(program).output()?;
                let printed = String::from_utf8_lossy(&output.stderr);
                ensure!(output.status.success(), "{qemu:?} failed ({}): {printed}", output.status);
                printed.lines().last().and_then(|line| line.parse().ok()).context("no count")
            }
            // This QEMU is static, and so loads no plugin. Its log gives the same count, slowly.
            Qemu::V10 | Qemu::V11 => {
                qemu.args(["-d", "in_asm,exec,nochain"]).args(program);
                let mut child = qemu.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
                let count = count_in_log(BufReader::new(child.stderr.take().context("no log")?));
                let status = child.wait()?;
                ensure!(status.success(), "{qemu:?} failed ({status})");
                count
            }
        }
    }
}

/// The log lists a block's instructions when it is translated, and its address whenever it runs.
fn count_in_log(log: impl BufRead) -> Result<u64> {
    let address = |hex: &str| u64::from_str_radix(hex, 16).ok();
    let (mut lengths, mut block, mut total) = (HashMap::new(), None, 0);
    for line in log.lines() {
        let line = line?;
        if line.starts_with("Trace ") {
            let length = line.split('/').nth(1).and_then(address).and_then(|at| lengths.get(&at));
            total += length.with_context(|| format!("a block ran untranslated: {line}"))?;
        } else if line.starts_with("IN:") {
            block = None;
        } else if let Some((at, _)) = line.strip_prefix("0x").and_then(|line| line.split_once(':'))
        {
            let at = address(at).with_context(|| format!("unexpected in QEMU's log: {line}"))?;
            let start = *block.get_or_insert(at);
            lengths.insert(start, (at - start) / 4 + 1);
        }
    }
    Ok(total)
}
