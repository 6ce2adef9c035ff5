//! A GPU as a device, with the CPU that works beside it.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use siskin_kernels_vulkan::{Adapter, Device, Options, Placement};

use crate::backend::Allocator;
use crate::cpu::Cpu;
use crate::{Error, ErrorKind, Result};

const VARIABLE: &str = "SISKIN_VULKAN";

#[derive(Clone, Debug, Default)]
pub(crate) struct GpuOptions {
    pub min_tokens: usize,
    pub pipeline_cache: Option<PathBuf>,
    /// In place of the environment's.
    pub switches: Option<String>,
}

impl GpuOptions {
    pub(super) fn switches(&self) -> Result<Options> {
        let list = self.switches.clone().or_else(|| env::var(VARIABLE).ok()).unwrap_or_default();
        list.parse().map_err(|reason| Error::invalid_input(reason).about(VARIABLE))
    }
}

pub(crate) struct Gpu {
    pub index: usize,
    pub(super) device: Arc<Device>,
    pub(super) cpu: Arc<Cpu>,
    /// Passes with fewer tokens run on the CPU.
    pub(super) min_tokens: usize,
    /// The number that it has run, for faults that are injected.
    pub(super) passes: AtomicU64,
}

impl Gpu {
    pub fn open(cpu: &Arc<Cpu>, index: usize, options: &GpuOptions) -> Result<Self> {
        let unsupported = |message: String| Err(Error::new(ErrorKind::Unsupported, message));
        let all = Adapter::all(&options.switches()?);
        let adapter = match (all.len(), all.into_iter().nth(index)) {
            (_, Some(adapter)) => adapter,
            (0, _) => return unsupported("there is no device with Vulkan 1.1".into()),
            (count, _) => {
                return unsupported(format!(
                    "there is no vulkan:{index}: the last is vulkan:{}",
                    count - 1
                ));
            }
        };
        if options.min_tokens > 1 && !adapter.shares_memory() {
            return unsupported(format!(
                "{} cannot share its passes with the CPU, which cannot read its memory",
                adapter.name
            ));
        }
        Ok(Self {
            index,
            device: Device::open(adapter, options.pipeline_cache.as_deref())?,
            cpu: Arc::clone(cpu),
            min_tokens: options.min_tokens,
            passes: 0.into(),
        })
    }

    /// Whether the CPU runs some of the passes.
    pub(super) fn alternates(&self) -> bool {
        self.min_tokens > 1
    }

    /// Where weights and states go.
    pub(super) fn placement(&self) -> Placement {
        if self.alternates() { Placement::Shared } else { Placement::Device }
    }

    pub(super) fn allocator(&self, placement: Placement) -> Allocator {
        Allocator::Gpu(Arc::clone(&self.device), placement)
    }
}
