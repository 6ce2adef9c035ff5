//! From a caller's choice to a GPU that is ready for a model, or to the CPU.

use std::path::Path;

use siskin_ggml::{Context, Device, Gguf};

use super::fit::layers_that_fit;
use super::store::STARTING;
use super::timings::Use;
use super::{DeviceChoice, Gpu, GpuSettings, Placement, system};
use crate::network::NetworkSpec;
use crate::{Error, ErrorKind, Result};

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
            _ => {
                Self::Fault(format!("the CPU runs the model, since no GPU could be tried: {error}"))
            }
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

    pub(super) fn is_auto(&self) -> bool {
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
        let known = self.judge(&mut open, &gpu, (model.file, model.spec), model.context)?;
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
}

fn no_gpu() -> Refusal {
    Refusal::Unneeded("no GPU was found".into())
}
