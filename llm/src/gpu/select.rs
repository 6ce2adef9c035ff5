//! From a caller's choice to a GPU that is ready for a model, or to the CPU.

use std::path::Path;
use std::time::SystemTime;

use siskin_ggml::{Cancel, Context, Device, Gguf};

use super::fit::layers_that_fit;
use super::isolation::{Outcome, Question};
use super::store::{OpenVerdict, STARTING, VerdictFile};
use super::timings::Use;
use super::trial::{Finding, Trial};
use super::verdict::ModelVerdict;
use super::{DeviceChoice, Gpu, GpuSettings, system};
use crate::network::NetworkSpec;
use crate::{Error, ErrorKind, Result};

/// How long `auto` believes that there is no GPU, where no file shows a new driver.
const NO_GPU_SECONDS: u64 = 24 * 60 * 60;

/// A GPU that a model is to run on.
pub(crate) struct Placement {
    pub context: Context,
    pub gpu: Gpu,
    /// The last so many layers go on it, and with one more than there are, the head too.
    pub layers: usize,
    /// Passes with fewer tokens run on the CPU.
    pub min_tokens: usize,
    verdict: VerdictFile,
    kernels: String,
}

/// Why the CPU runs the model.
enum Refusal {
    /// All is well, so only a caller who asked for layers on the GPU is told.
    Unneeded(String),
    Fault(String),
    /// The model is not loaded at all.
    Error(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Cancelled => Self::Error(error),
            _ => Self::Fault(format!("the CPU runs the model, since the GPU cannot: {error}")),
        }
    }
}

/// The model that a GPU is sought for.
struct Candidate<'a> {
    file: &'a Gguf,
    spec: &'a NetworkSpec<'a>,
    batch_size: usize,
    /// The CPU's, or a GPU's that the caller has opened.
    context: &'a Context,
}

impl GpuSettings {
    /// Lists the devices. Without a child process, a listing that has crashed is not run again.
    pub fn gpus(&self) -> Result<Vec<Gpu>> {
        self.list(self.folder().ok().as_deref(), self.isolation.is_some(), false)
    }

    /// The GPU to use, if any. A GPU that was wanted and cannot be used gets one warning.
    pub fn select(
        &self,
        file: &Gguf,
        spec: &NetworkSpec,
        batch_size: usize,
        context: &Context,
    ) -> Result<Option<Placement>> {
        match self.place(&Candidate { file, spec, batch_size, context }) {
            Ok(placement) => return Ok(Some(placement)),
            Err(Refusal::Error(error)) => return Err(error),
            Err(Refusal::Fault(warning)) => log::warn!("{warning}"),
            Err(Refusal::Unneeded(reason)) if self.layers.is_some_and(|layers| layers > 0) => {
                log::warn!("no layers go on a GPU, and the CPU runs the model: {reason}");
            }
            Err(Refusal::Unneeded(_)) => {}
        }
        Ok(None)
    }

    fn is_auto(&self) -> bool {
        self.choice == DeviceChoice::Auto
    }

    fn place(&self, model: &Candidate) -> std::result::Result<Placement, Refusal> {
        if self.choice == Device::Cpu.into() {
            return Err(Refusal::Unneeded("the device is the CPU".into()));
        }
        if self.is_auto() && (self.layers == Some(0) || !system::may_have_gpu()) {
            return Err(no_gpu());
        }
        let (folder, trouble) = match self.folder() {
            Ok(folder) => (Some(folder), None),
            Err(error) => {
                (None, Some(format!("there is no device cache for its verdict: {error}")))
            }
        };
        if let Some(trouble) =
            trouble.as_ref().filter(|_| self.isolation.is_none() && self.is_auto())
        {
            return Err(Refusal::Fault(format!("no GPU is tried, since {trouble}")));
        }
        let gpu = self.find(folder.as_deref())?;
        let layers = self.layers_for(&gpu, model)?;
        trouble.inspect(|trouble| log::warn!("{gpu} is tested at every start, since {trouble}"));

        let verdict = self.verdict_file(folder.as_deref(), Some(&gpu));
        let mut open = verdict.open(&self.cancel)?;
        let known = self.judge(&mut open, &gpu, model)?;
        if let Some(fault) = open.verdict.fault.as_ref().or(known.fault.as_ref()) {
            let advice = verdict.advice();
            let warning = format!("the CPU runs the model, since {gpu} failed: {fault}{advice}");
            return Err(Refusal::Fault(warning));
        }
        let timings = known.timings.filter(|_| self.is_auto());
        let mut builder = self.context(&gpu, &known.variant);
        let min_tokens = match timings.map_or(Use::Always, |it| it.best_use(gpu.shares_memory())) {
            Use::Never => return Err(Refusal::Unneeded(format!("{gpu} was measured as slower"))),
            Use::Always => 1,
            Use::Prefill(tokens) => {
                builder = builder.min_gpu_tokens(tokens);
                tokens
            }
        };
        let context = match model.context.device() {
            Device::Cpu => open.marked(STARTING, || builder.build()).map_err(Error::from)?,
            _ => model.context.clone(),
        };
        drop(open);
        Ok(Placement { context, gpu, layers, min_tokens, verdict, kernels: known.kernels })
    }

    fn find(&self, folder: Option<&Path>) -> std::result::Result<Gpu, Refusal> {
        let gpus = self.list(folder, false, self.is_auto())?;
        let DeviceChoice::Named(device) = self.choice else {
            return gpus.into_iter().find(|gpu| !gpu.is_software()).ok_or_else(no_gpu);
        };
        gpus.iter().find(|gpu| gpu.device() == device).cloned().ok_or_else(|| {
            let names = Vec::from_iter(gpus.iter().map(Gpu::to_string)).join(", ");
            let names =
                if gpus.is_empty() { "no device with Vulkan 1.1 was found" } else { &names };
            let only = if gpus.is_empty() { "" } else { "Vulkan has only " };
            let message = format!("there is no device {device}: {only}{names}");
            Refusal::Error(Error::new(ErrorKind::Unsupported, message))
        })
    }

    fn list(&self, folder: Option<&Path>, retries: bool, only_real: bool) -> Result<Vec<Gpu>> {
        let file = self.verdict_file(folder, None);
        let mut open = file.open(&self.cancel)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let is_recent = |then: u64| then.abs_diff(now) < NO_GPU_SECONDS;
        if only_real && open.verdict.no_gpu_at.is_some_and(is_recent) {
            return Ok(Vec::new());
        }
        let (before, mut gpus) = (open.verdict.clone(), Vec::new());
        if retries || before.fault.is_none() {
            open.verdict.fault = match self.ask(&open, &Question(None), None) {
                Outcome::Done(answer) => {
                    gpus.extend(answer.gpus.into_iter().map(Gpu));
                    let since = before.no_gpu_at.filter(|&then| is_recent(then)).unwrap_or(now);
                    open.verdict.no_gpu_at = gpus.iter().all(Gpu::is_software).then_some(since);
                    None
                }
                Outcome::Crashed(how) | Outcome::Hung(how) => Some(how),
                Outcome::Interrupted | Outcome::NotStarted => return Err(cancelled()),
            };
        }
        if open.verdict != before {
            open.save();
        }
        open.verdict.fault.as_ref().map_or(Ok(gpus), |fault| {
            let message = format!("a Vulkan driver failed: {fault}{}", file.advice());
            Err(Error::new(ErrorKind::Unsupported, message))
        })
    }

    /// A number within the model is tried as it is. More than that means as many as fit.
    fn layers_for(&self, gpu: &Gpu, model: &Candidate) -> std::result::Result<usize, Refusal> {
        match self.layers.filter(|&layers| layers <= model.spec.layers()) {
            Some(0) => Err(no_gpu()),
            Some(layers) => Ok(layers),
            None => match layers_that_fit(model.spec, gpu.memory_bytes(), model.batch_size) {
                0 if self.is_auto() => Err(Refusal::Unneeded(format!("none fits on {gpu}"))),
                0 => Err(Refusal::Fault(format!("the CPU runs the model: no layer fits on {gpu}"))),
                layers => Ok(layers),
            },
        }
    }

    /// The verdict on the model's kernels, from the file or from new trials.
    fn judge(&self, open: &mut OpenVerdict, gpu: &Gpu, model: &Candidate) -> Result<ModelVerdict> {
        let kernels = format!("{:016x}", model.spec.kernels_hash());
        let cpu = format!("{} x {}", model.context.kernels(), model.context.threads());
        let is_enough = |known: &&ModelVerdict| {
            !self.is_auto() || known.fault.is_some() || known.timings.is_some() && known.cpu == cpu
        };
        if let Some(known) = open.verdict.model(&kernels).filter(is_enough) {
            return Ok(known.clone());
        }
        let mut best = ModelVerdict { kernels, cpu, ..ModelVerdict::default() };
        if open.verdict.fault.is_some() || self.skips_trial {
            return Ok(best);
        }

        let (context, mut least_ms) = (model.context.cpu(), None);
        let (mut fault, mut crash) = (None, None);
        for variant in variants(gpu) {
            let is_timed = self.is_auto();
            let trial = Trial { gpu: gpu.0.clone(), variant: variant.into(), is_timed };
            let finding = match self.ask(open, &Question(Some(trial)), Some((model.file, &context)))
            {
                Outcome::Done(answer) if !self.cancel.is_cancelled() => answer.finding,
                Outcome::Crashed(how) => Finding::Faulty(crash.get_or_insert(how).clone()),
                // Another variant would probably cost the whole deadline again.
                Outcome::Hung(how) => {
                    crash = Some(how);
                    break;
                }
                _ => return Err(cancelled()),
            };
            match finding {
                Finding::Unknown(why) => return Err(Error::new(ErrorKind::Unsupported, why)),
                Finding::Faulty(how) => fault = fault.or(Some(how)),
                Finding::Works(timings) => {
                    let ms = timings.map_or(0.0, |it| it.request_ms(gpu.shares_memory()));
                    if least_ms.is_none_or(|least| ms < least) {
                        (least_ms, best.variant, best.timings) =
                            (Some(ms), variant.into(), timings);
                    }
                    if !is_timed {
                        break;
                    }
                }
            }
        }
        match (least_ms, crash.clone().or(fault)) {
            (None, fault) => (open.verdict.fault, best.fault) = (crash, fault),
            (Some(_), Some(fault)) => {
                let variant = if best.variant.is_empty() { "tuned" } else { &best.variant };
                log::warn!("{gpu} is held to the kernels `{variant}`; with others, {fault}");
            }
            (Some(_), None) => {}
        }
        open.verdict.set_model(best.clone());
        open.save();
        Ok(best)
    }
}

/// The sets of kernels to try, most ambitious first. A feature may be there, but slow or wrong.
fn variants(gpu: &Gpu) -> impl Iterator<Item = &'static str> {
    let has = |word| gpu.features().any(|feature| feature.contains(word));
    let (matrices, dots) = (has("matri"), has("dot"));
    let all = [
        ("", true),
        ("no-matrix", matrices),
        ("no-dot", dots),
        ("no-matrix,no-dot", matrices && dots),
        ("plain", true),
    ];
    all.into_iter().filter_map(|(variant, applies)| applies.then_some(variant))
}

fn no_gpu() -> Refusal {
    Refusal::Unneeded("no GPU was found".into())
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the load was cancelled")
}

impl Placement {
    /// Runs the work that compiles the model's pipelines, behind a marker.
    pub fn compile<T>(&self, cancel: &Cancel, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut open = self.verdict.open(cancel)?;
        let compiled = open.marked(STARTING, work);
        if open.verdict.interrupted {
            open.verdict.interrupted = false;
            open.save();
        }
        compiled
    }

    /// Keeps this model's kernels off the GPU from now on.
    pub fn remember(&self, fault: &str) {
        match self.verdict.open(&Cancel::new()) {
            Ok(mut open) => {
                let (kernels, fault) = (self.kernels.clone(), Some(fault.into()));
                open.verdict.set_model(ModelVerdict { kernels, fault, ..ModelVerdict::default() });
                open.save();
            }
            Err(error) => log::warn!("cannot keep the GPU's verdict: {error}"),
        }
    }

    /// The end of a warning about a fault that is remembered.
    pub fn advice(&self) -> String {
        self.verdict.advice()
    }
}
