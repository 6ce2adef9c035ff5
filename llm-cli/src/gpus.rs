//! The GPUs, whose drivers are first called only in a child process.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use siskin_llm::isolation::{Answer, Isolation, Outcome, Question};
use siskin_llm::{Gpu, Model};

use crate::child;
use crate::terminal::{self, progress};

/// How long a driver may take over one step, unless `SISKIN_GPU_DEADLINE` gives other seconds.
const DEADLINE_SECONDS: u64 = 60;

/// Starts `llm-cli doctor --answer`, with these further flags.
#[derive(Debug, Default)]
pub struct ChildProcess(pub Vec<OsString>);

impl Isolation for ChildProcess {
    fn ask(&self, question: &Question, model: Option<&Path>) -> Outcome<Answer> {
        let Ok(question) = serde_json::to_string(question) else { return Outcome::NotStarted };
        let mut arguments = self.0.clone();
        arguments.push(format!("--answer={question}").into());
        arguments
            .extend(model.map(|path| OsString::from_iter(["--about=".as_ref(), path.as_os_str()])));
        let _notice = model.map(|_| progress::notice("Testing the GPU with this model, once"));
        child::run(&arguments, deadline()).outcome
    }
}

pub fn deadline() -> Duration {
    let given = env::var("SISKIN_GPU_DEADLINE").ok().and_then(|text| {
        let seconds = text.parse().ok().filter(|&seconds| seconds > 0);
        if seconds.is_none() {
            terminal::warning("SISKIN_GPU_DEADLINE is ignored: it must be whole seconds, above 0");
        }
        seconds
    });
    Duration::from_secs(given.unwrap_or(DEADLINE_SECONDS))
}

pub fn list() -> siskin_llm::Result<Vec<Gpu>> {
    Model::builder().isolation(ChildProcess::default()).gpus()
}

/// `--list-devices`.
pub fn print_devices() -> Result<()> {
    let mut out = io::stdout();
    writeln!(out, "{:9} {}", "cpu", siskin_ggml::cpu::tiers().last().unwrap_or(&"portable"))?;
    for gpu in list()?.iter().map(Description::from) {
        writeln!(out, "{:9} {}", gpu.device, terminal::for_output(&gpu.summary()))?;
    }
    Ok(())
}

/// A GPU, as a report gives it.
#[derive(Serialize)]
pub struct Description {
    pub device: String,
    name: String,
    driver: String,
    software: bool,
    shares_memory: bool,
    memory_mb: u64,
    pub features: Vec<String>,
}

impl From<&Gpu> for Description {
    fn from(gpu: &Gpu) -> Self {
        Self {
            device: gpu.device().to_string(),
            name: gpu.name().into(),
            driver: gpu.driver().into(),
            software: gpu.is_software(),
            shares_memory: gpu.shares_memory(),
            memory_mb: gpu.memory_bytes() >> 20,
            features: gpu.features().map(String::from).collect(),
        }
    }
}

impl Description {
    pub fn summary(&self) -> String {
        let Self { name, driver, memory_mb, .. } = self;
        let shared = if self.shares_memory { " shared" } else { "" };
        let software = if self.software { "; software, which auto never takes" } else { "" };
        format!("{name}; {driver}; {memory_mb} MB{shared}{software}")
    }
}

/// What of a model is on its GPU, such as `vulkan:0 (Adreno 750), 28 of 28 layers`.
pub fn placement(model: &Model) -> Option<String> {
    let (gpu, placed, layers) = (model.gpu()?, model.gpu_layers(), model.info().layers());
    let least = model.min_gpu_tokens().filter(|&tokens| tokens > 1);
    let least = least.map(|tokens| format!(", for passes of {tokens} tokens or more"));
    Some(format!("{gpu}, {placed} of {layers} layers{}", least.unwrap_or_default()))
}
