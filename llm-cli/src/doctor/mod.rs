//! `doctor`: what this CPU has, and whether each tier of kernels works on it.

use anyhow::Result;
use siskin_ggml::cpu::{self, CpuMask};

/// The arguments of `doctor`.
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Also measure memory bandwidth and arithmetic rates
    #[arg(long)]
    peak: bool,

    /// Threads to use [default: the fast cores]
    #[arg(short, long, value_name = "N")]
    threads: Option<usize>,

    /// Cores to run on, as a hexadecimal mask: 0xf0 is cores 4 to 7
    #[arg(short = 'C', long, value_name = "MASK")]
    cpu_mask: Option<CpuMask>,
}

/// Prints the report. `kernels` is the tier that the user pinned.
pub fn run(_args: &Args, _kernels: Option<&str>) -> Result<()> {
    println!("features: {}\ntiers: {}", cpu::features().join(" "), cpu::tiers().join(" "));
    Ok(())
}
