//! The public handle on a back end.

mod load;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::backend::Backend;
use crate::cpu::{Cpu, CpuMask};
use crate::vulkan::{Gpu, GpuOptions};
use crate::{Device, Result};

/// The threads, the kernels and the GPU, if any, that tensors are loaded and plans are run with.
///
/// Clones share them. A context runs one pass or load at a time, and callers wait in order of
/// arrival; for passes side by side, make two. An idle context uses no CPU.
///
/// ```
/// let context = siskin_ggml::Context::builder().threads(2).kernels("portable").build()?;
/// assert_eq!((context.threads(), context.kernels()), (2, "portable"));
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
#[doc(alias("thread pool", "backend"))]
#[derive(Clone)]
pub struct Context(Devices);

#[derive(Clone)]
struct Devices {
    cpu: Arc<Cpu>,
    gpu: Option<Arc<Gpu>>,
}

/// The options of a [`Context`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContextBuilder {
    threads: Option<usize>,
    kernels: Option<String>,
    cpu_mask: Option<CpuMask>,
    device: Device,
    gpu: GpuOptions,
}

impl ContextBuilder {
    /// The number of threads, the caller's included. The default is one for each fast core that the
    /// process may use. It never changes a result.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Pins one of [`cpu::tiers`](crate::cpu::tiers). The default is the fastest.
    pub fn kernels(self, tier: impl Into<String>) -> Self {
        Self { kernels: Some(tier.into()), ..self }
    }

    /// The cores to run on.
    pub fn cpu_mask(self, mask: CpuMask) -> Self {
        Self { cpu_mask: Some(mask), ..self }
    }

    /// Where tensors are kept and plans are run. The default is the CPU. A context with a GPU has
    /// threads too, which load tensors and run what the GPU cannot.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Leaves each pass of fewer tokens to the CPU, which then reads the GPU's weights and states
    /// in place. This suits a GPU that is faster at prompts but not at generation. It needs one
    /// that [shares memory](crate::vulkan::DeviceInfo::shares_memory).
    pub fn min_gpu_tokens(mut self, tokens: usize) -> Self {
        self.gpu.min_tokens = tokens;
        self
    }

    /// Keeps the GPU's compiled kernels in a file in `folder`, so that later plans start sooner.
    /// The files may be deleted at any time.
    pub fn pipeline_cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.gpu.pipeline_cache = Some(folder.into());
        self
    }

    /// Takes the place of the environment variable `SISKIN_VULKAN`. It is for tests and for
    /// `siskin-llm`, and not part of the stable interface.
    #[doc(hidden)]
    pub fn vulkan_options(mut self, list: &str) -> Self {
        self.gpu.switches = Some(list.to_owned());
        self
    }

    /// Starts the threads and opens the device. It is an error if the machine lacks the tier, the
    /// cores or the device.
    pub fn build(self) -> Result<Context> {
        let cpu = Cpu::new(self.kernels.as_deref(), self.threads, self.cpu_mask.as_ref())?;
        let cpu = Arc::new(cpu);
        let gpu = match self.device {
            Device::Cpu => None,
            Device::Vulkan(index) => Some(Arc::new(Gpu::open(&cpu, index, &self.gpu)?)),
        };
        Ok(Context(Devices { cpu, gpu }))
    }
}

impl Context {
    /// A context with the fastest kernels, on all the fast cores.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts from the default options.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// The number of threads, the caller's included.
    pub fn threads(&self) -> usize {
        self.0.cpu.threads
    }

    /// The name of the tier of kernels in use.
    pub fn kernels(&self) -> &'static str {
        self.0.cpu.kernels.name
    }

    /// Where it keeps tensors and runs plans.
    pub fn device(&self) -> Device {
        self.0.gpu.as_ref().map_or(Device::Cpu, |gpu| Device::Vulkan(gpu.index))
    }

    /// A context without the GPU, which shares this one's threads.
    pub fn cpu(&self) -> Self {
        Self(Devices { cpu: Arc::clone(&self.0.cpu), gpu: None })
    }

    /// The time that a second token adds to a decode pass, as a fraction of that pass. It is an
    /// estimate for `siskin-llm`'s speculative decoding, and not part of the stable interface.
    #[doc(hidden)]
    pub fn extra_token_cost(&self) -> f32 {
        self.0.cpu.kernels.extra_token_cost
    }

    pub(crate) fn tier(&self) -> &siskin_kernels::Tier {
        &self.0.cpu.kernels.tier
    }

    pub(crate) fn backend(&self) -> Arc<dyn Backend> {
        self.0.gpu.clone().map_or(self.0.cpu.clone(), |gpu| gpu)
    }

    pub(crate) fn gpu(&self) -> Option<&Arc<Gpu>> {
        self.0.gpu.as_ref()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.cpu, &other.0.cpu) && self.device() == other.device()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Context")
            .field("threads", &self.threads())
            .field("kernels", &self.kernels())
            .field("device", &self.device())
            .finish()
    }
}
