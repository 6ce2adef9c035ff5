//! Compiles the kernels for real GPUs, and holds them to a budget.
//!
//! Under a drm-shim, Mesa's drivers compile pipelines and run nothing. Their figures show a tile
//! that spills or a loop that has grown, which a software driver's clock does not.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;

use super::shaders;
use crate::{
    budgets::Budgets,
    build,
    cpus::Arch,
    setup,
    shell::{command, in_parallel, summarize},
};

const BUDGETS: &str = "xtask/shader_budgets.txt";

#[derive(Clone, Copy, ValueEnum)]
enum Gpu {
    /// Mali-G610
    Mali,
    /// Adreno 750
    Adreno,
    /// Radeon RX 7900 (RDNA 3)
    Amd,
}

/// How to start one of Mesa's compilers, and what it calls its statistics.
struct Compiler {
    name: &'static str,
    /// Debian builds some drivers only for Arm.
    arch: Option<Arch>,
    driver: &'static str,
    shim: &'static str,
    environment: &'static [(&'static str, &'static str)],
    instructions: &'static str,
    registers: &'static str,
    /// All are zero unless registers spill, or an array lives in memory.
    spills: &'static [&'static str],
}

impl Gpu {
    fn compiler(self) -> Compiler {
        match self {
            Self::Mali => Compiler {
                name: "mali",
                arch: Some(Arch::Aarch64),
                driver: "panfrost",
                shim: "panfrost",
                environment: &[("PAN_GPU_ID", "a867"), ("PAN_I_WANT_A_BROKEN_VULKAN_DRIVER", "1")],
                instructions: "Instructions",
                registers: "Registers used",
                spills: &["Spills", "Fills", "Spill cost"],
            },
            Self::Adreno => Compiler {
                name: "adreno",
                arch: None,
                driver: "freedreno",
                shim: "freedreno",
                environment: &[("FD_GPU_ID", "750")],
                instructions: "Instruction Count",
                registers: "Registers used",
                spills: &["STP Count", "LDP Count"],
            },
            Self::Amd => Compiler {
                name: "amd",
                arch: None,
                driver: "radeon",
                shim: "amdgpu",
                environment: &[("AMDGPU_GPU_ID", "navi31")],
                instructions: "Instructions",
                registers: "VGPRs",
                spills: &["Spilled VGPRs", "Spilled SGPRs", "Scratch size"],
            },
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// Only these GPUs
    #[arg(long = "gpu", value_name = "GPU", value_enum, value_delimiter = ',')]
    gpus: Vec<Gpu>,

    /// Make the counts the new budgets
    #[arg(long)]
    write: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let gpus = if args.gpus.is_empty() { Gpu::value_variants() } else { &args.gpus };
    let mut jobs = Vec::new();
    for compiler in gpus.iter().map(|gpu| gpu.compiler()) {
        let program = build::example("kernel_statistics", compiler.arch)?;
        jobs.push((setup::vulkan::mesa(compiler.arch)?, program, compiler));
    }
    let reports = in_parallel(&jobs, |(mesa, program, compiler)| compiler.run(mesa, program));

    let mut budgets = Budgets::read(BUDGETS)?;
    let mut results = Vec::new();
    println!("{:44} {:>9} {:>12}", "", "registers", "instructions");
    for ((.., compiler), kernels) in jobs.iter().zip(reports) {
        match kernels {
            Ok(kernels) => results.extend(check(compiler.name, &kernels, &mut budgets, args.write)),
            Err(error) => results.push(Err(error.context(compiler.name))),
        }
    }
    if args.write {
        budgets.write(BUDGETS)?;
    }
    results.push(check_coverage(&budgets));
    summarize(results)
}

/// What a compiler made of a kernel.
struct Kernel {
    label: String,
    is_hot: bool,
    instructions: u64,
    registers: u64,
    /// The statistics of spilling that are not zero.
    spills: Vec<String>,
}

impl Compiler {
    fn run(&self, mesa: &Path, program: &Path) -> Result<Vec<Kernel>> {
        let start = Instant::now();
        // The shims are noisy, so what they say is shown only after a failure.
        let output = self.command(mesa, program)?.output()?;
        ensure!(
            output.status.success(),
            "{}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        let printed = String::from_utf8(output.stdout)?;
        let kernels = printed.lines().map(|line| self.parse(line).context(line.to_owned()));
        let kernels = kernels.collect::<Result<Vec<_>>>()?;
        println!("{}: compiled {} kernels in {:.0?}", self.name, kernels.len(), start.elapsed());
        Ok(kernels)
    }

    /// Mesa needs a newer C library than Debian 12's, so that library's loader starts the program.
    fn command(&self, mesa: &Path, program: &Path) -> Result<Command> {
        let (mut words, triple, loader) = match self.arch {
            None => (Vec::new(), "x86_64-linux-gnu", "ld-linux-x86-64.so.2"),
            Some(arch) => {
                setup::emulator(arch.usual_cpu())?;
                let runner = arch.usual_cpu().runner()?.into_iter().map(PathBuf::from);
                (runner.collect(), arch.gnu_triple(), "ld-linux-aarch64.so.1")
            }
        };
        let libraries = mesa.join("usr/lib").join(triple);
        words.push(libraries.join(loader));
        let mut command = command(words);
        command.arg("--library-path").arg(&libraries);
        command.arg("--preload").arg(libraries.join(format!("lib{}_noop_drm_shim.so", self.shim)));
        let manifest = mesa.join(format!("usr/share/vulkan/icd.d/{}_icd.json", self.driver));
        command
            .arg(program)
            .env("VK_DRIVER_FILES", manifest)
            .envs(self.environment.iter().copied());
        command.env("MESA_SHADER_CACHE_DISABLE", "true").env_remove("SISKIN_VULKAN");
        Ok(command)
    }

    /// Reads a line of the example `kernel_statistics`.
    fn parse(&self, line: &str) -> Result<Kernel> {
        let fields: Vec<_> = line.split('\t').collect();
        let statistic = |name: &str| {
            let value = fields.iter().find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
            value
                .and_then(|value| value.parse::<u64>().ok())
                .with_context(|| format!("no {name:?}"))
        };
        let mut spills = Vec::new();
        for name in self.spills {
            let count = statistic(name)?;
            spills.extend((count > 0).then(|| format!("{name} {count}")));
        }
        Ok(Kernel {
            label: format!("{} {}", self.name, fields[0]),
            is_hot: fields.contains(&"hot"),
            instructions: statistic(self.instructions)?,
            registers: statistic(self.registers)?,
            spills,
        })
    }
}

/// Checks all the kernels of one GPU. With `write`, they first replace its budgets.
fn check(gpu: &str, kernels: &[Kernel], budgets: &mut Budgets, write: bool) -> Vec<Result<()>> {
    let is_ours = |label: &String| label.split(' ').next() == Some(gpu);
    for Kernel { label, registers, instructions, spills, .. } in kernels {
        let (change, spills) = (budgets.change(label, *instructions), spills.join(", "));
        println!("{label:44} {registers:>9} {instructions:>12} {change:>8}  {spills}");
    }
    if write {
        budgets.counts.retain(|label, _| !is_ours(label));
        budgets.counts.extend(kernels.iter().map(|it| (it.label.clone(), it.instructions)));
    }

    let compiled = kernels.iter().map(|Kernel { label, is_hot, instructions, spills, .. }| {
        ensure!(!is_hot || spills.is_empty(), "{label} is hot, and spills: {}", spills.join(", "));
        budgets.check(label, *instructions)
    });
    let gone = |label: &&String| is_ours(label) && kernels.iter().all(|it| it.label != **label);
    let gone = budgets.counts.keys().filter(gone);
    let gone = gone.map(|label| Err(anyhow!("{label} has a budget, but was not compiled")));
    compiled.chain(gone).collect()
}

/// Some GPU must compile each shader. A label is a GPU, then `SHADER` or `SHADER/DETAIL`.
fn check_coverage(budgets: &Budgets) -> Result<()> {
    let mut missing = shaders::names()?;
    missing
        .retain(|name| !budgets.counts.keys().any(|it| it.split([' ', '/']).nth(1) == Some(name)));
    ensure!(missing.is_empty(), "{missing:?} have no budget: are they in the catalogue?");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hot_kernel_may_not_spill_and_no_kernel_may_go_missing() {
        let kernel = |heat: &str, stores: u32| {
            let figures = "Instruction Count=100\tRegisters used=4\tLDP Count=0";
            Gpu::Adreno.compiler().parse(&format!("norm\t{heat}\t{figures}\tSTP Count={stores}"))
        };
        let mut budgets = Budgets::default();
        let mut passes = |kernels: &[Kernel], write| {
            check("adreno", kernels, &mut budgets, write).iter().all(Result::is_ok)
        };
        assert!(passes(&[kernel("hot", 0).unwrap()], true));
        assert!(passes(&[kernel("cold", 2).unwrap()], false));
        assert!(!passes(&[kernel("hot", 2).unwrap()], true));
        assert!(!passes(&[], false));
    }
}
