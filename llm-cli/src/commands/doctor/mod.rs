//! `doctor`: what this CPU has, and whether each tier of kernels and each GPU works.

mod examine;
mod peak;
mod report;
mod self_test;
mod system;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use siskin_ggml::{Context, Device, cpu};
use siskin_llm::{DeviceChoice, Gpu, Model, ModelBuilder};

use self::report::{Core, Report};
use crate::builder::set;
use crate::options::{Hardware, ThreadOptions};
use crate::{child, gpus};

/// The arguments of `doctor`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llm-cli doctor --peak")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Also measure each tier's and GPU's memory bandwidth and arithmetic rates
    #[arg(long)]
    peak: bool,

    #[command(flatten)]
    threads: ThreadOptions,

    /// Be the process that examines this tier or device
    #[arg(long, hide = true, value_name = "NAME")]
    examine: Option<String>,

    /// Be the process that answers this question of another command's about the GPUs
    #[arg(long, hide = true, value_name = "JSON")]
    answer: Option<String>,

    /// The model that the question is about
    #[arg(long, hide = true, value_name = "FILE", requires = "answer")]
    about: Option<PathBuf>,
}

impl Args {
    fn context(&self, subject: &str) -> siskin_ggml::Result<Context> {
        let mut builder = match subject.parse() {
            Ok(device) => Context::builder().device(device),
            Err(_) => Context::builder().kernels(subject),
        };
        if let Some(threads) = self.threads.count() {
            builder = builder.threads(threads);
        }
        if let Some(mask) = &self.threads.cpu_mask {
            builder = builder.cpu_mask(mask.clone());
        }
        builder.build()
    }

    fn answer(&self, question: &str, hardware: &Hardware) -> Result<()> {
        let mut builder = set(Model::builder(), ModelBuilder::kernels, hardware.kernels.as_ref());
        builder = set(builder, ModelBuilder::threads, self.threads.count());
        builder = set(builder, ModelBuilder::cpu_mask, self.threads.cpu_mask.clone());
        let question = serde_json::from_str(question)?;
        child::serve(|announce| Ok(builder.answer(&question, self.about.as_deref(), announce)))
    }
}

/// Prints the report, and fails if a tier or a GPU does.
pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    if let Some(subject) = &args.examine {
        return examine::serve(args, subject);
    }
    if let Some(question) = &args.answer {
        return args.answer(question, hardware);
    }

    // This process keeps to the portable tier, so that it outlives any other.
    let threads = args.context("portable")?.threads();
    let (names, pinned) = (cpu::tiers(), hardware.kernels.as_deref());
    let (gpus, gpu_error) = chosen_gpus(hardware.device)?;
    let report = Report {
        version: env!("CARGO_PKG_VERSION"),
        system: system::describe(),
        features: cpu::features(),
        cores: cpu::cores().iter().map(Core::from).collect(),
        threads,
        kernels: pinned.or(names.last().copied()).unwrap_or("portable").into(),
        reason: pinned.map_or_else(cpu::explain_choice, |_| "--kernels names it".into()),
        tiers: names.iter().map(|name| examine::tier(args, name)).collect(),
        gpus: gpus.iter().map(|gpu| examine::gpu(args, gpu)).collect(),
        gpu_error,
    };
    let text =
        if args.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.to_string() };
    io::stdout().write_all(text.as_bytes())?;

    match report.advice() {
        Some(advice) => bail!("{advice}"),
        None => Ok(()),
    }
}

/// The GPU that `--device` names, or all of them, and what went wrong in listing them.
fn chosen_gpus(choice: DeviceChoice) -> Result<(Vec<Gpu>, Option<String>)> {
    if choice == Device::Cpu.into() {
        return Ok((Vec::new(), None));
    }
    let mut gpus = match gpus::list() {
        Ok(gpus) => gpus,
        Err(error) => return Ok((Vec::new(), Some(error.to_string()))),
    };
    if let DeviceChoice::Named(device) = choice {
        gpus.retain(|gpu| gpu.device() == device);
        ensure!(!gpus.is_empty(), "there is no device {device}; see --list-devices");
    }
    Ok((gpus, None))
}
