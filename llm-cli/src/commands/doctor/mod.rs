//! `doctor`: what this CPU has, and whether each tier of kernels works on it.

mod child;
mod peak;
mod report;
mod self_test;
mod system;

use std::io::{self, Write};

use anyhow::{Result, bail};
use siskin_ggml::{Context, cpu};

use self::report::{Core, Report};
use crate::options::ThreadOptions;

/// The arguments of `doctor`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llm-cli doctor --peak")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Also measure each tier's memory bandwidth and arithmetic rates
    #[arg(long)]
    peak: bool,

    #[command(flatten)]
    threads: ThreadOptions,

    /// Be the process that examines this tier
    #[arg(long, hide = true, value_name = "TIER")]
    examine: Option<String>,
}

impl Args {
    fn context(&self, tier: &str) -> siskin_ggml::Result<Context> {
        let mut builder = Context::builder().kernels(tier);
        if let Some(threads) = self.threads.count() {
            builder = builder.threads(threads);
        }
        if let Some(mask) = &self.threads.cpu_mask {
            builder = builder.cpu_mask(mask.clone());
        }
        builder.build()
    }
}

/// Prints the report, and fails if a tier does. `pinned` is the tier that the user named.
pub fn run(args: &Args, pinned: Option<&str>) -> Result<()> {
    if let Some(tier) = &args.examine {
        return child::serve(args, tier);
    }

    // This process keeps to the portable tier, so that it outlives any other.
    let threads = args.context("portable")?.threads();
    let names = cpu::tiers();
    let report = Report {
        version: env!("CARGO_PKG_VERSION"),
        system: system::describe(),
        features: cpu::features(),
        cores: cpu::cores().iter().map(Core::from).collect(),
        threads,
        kernels: pinned.or(names.last().copied()).unwrap_or("portable").into(),
        reason: pinned.map_or_else(cpu::explain_choice, |_| "--kernels names it".into()),
        tiers: names.iter().map(|name| child::examine(args, name)).collect(),
    };
    let text =
        if args.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.to_string() };
    io::stdout().write_all(text.as_bytes())?;

    match report.advice() {
        Some(advice) => bail!("{advice}"),
        None => Ok(()),
    }
}
