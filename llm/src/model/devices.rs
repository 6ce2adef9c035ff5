//! The CPU and the GPU that a model is on, and taking layers off a GPU that is full or has failed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use siskin_ggml::{Cancel, Context, Gguf};

use crate::gpu::{Placement, fewer_layers};
use crate::network::{Loading, Network, NetworkSettings, NetworkSpec};
use crate::{Error, ErrorKind, Result};

/// Where a model runs. It can be read while a pass is running.
pub(super) struct Devices {
    pub cpu: Context,
    pub placement: Option<Placement>,
    /// The layers that are on the GPU now, and one more if the head is.
    layers: AtomicUsize,
    has_failed: AtomicBool,
}

impl Devices {
    pub fn new(cpu: Context, placement: Option<Placement>) -> Self {
        let layers = placement.as_ref().map_or(0, |placement| placement.layers);
        Self { cpu, placement, layers: layers.into(), has_failed: false.into() }
    }

    pub fn gpu_layers(&self) -> usize {
        self.layers.load(Relaxed)
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// The GPU, for as long as it is in use.
    pub fn gpu(&self) -> Option<&Placement> {
        self.placement.as_ref().filter(|_| self.gpu_layers() > 0)
    }

    pub fn context(&self) -> &Context {
        self.gpu().map_or(&self.cpu, |placement| &placement.context)
    }

    /// The bytes of the weights that a GPU holds in memory of its own.
    pub fn discrete_bytes(&self, spec: &NetworkSpec) -> u64 {
        let (layers, head) = spec.bytes_by_layer();
        let gpu = self.gpu().filter(|placement| !placement.gpu.shares_memory());
        layers.into_iter().rev().chain([head]).take(gpu.map_or(0, |it| it.layers)).sum()
    }

    /// Loads the network, on fewer layers of the GPU or on none if it must.
    pub fn load(
        &self,
        (file, adapters): (&Gguf, &[Gguf]),
        settings: NetworkSettings,
        loading: &Loading,
        cancel: &Cancel,
    ) -> Result<Network> {
        loop {
            let (spec, context) = (settings.read(file, adapters)?, self.context());
            let planned = spec.load(context, self.gpu_layers(), loading).and_then(|()| {
                let plan = || spec.plan(context);
                self.gpu().map_or_else(plan, |placement| placement.compile(cancel, plan))
            });
            match planned {
                Ok(network) => return Ok(network),
                Err(error) => self.retreat(error)?,
            }
        }
    }

    /// Takes layers off the GPU, if that can cure the error.
    pub fn retreat(&self, error: Error) -> Result<()> {
        let Some(placement) = self.gpu() else { return Err(error) };
        match error.kind() {
            ErrorKind::OutOfMemory => self.layers.store(fewer_layers(self.gpu_layers()), Relaxed),
            ErrorKind::Busy => self.leave(placement, &error.to_string()),
            ErrorKind::Internal | ErrorKind::Unsupported => {
                self.leave(placement, &error.to_string());
                placement.remember(&error.to_string());
            }
            _ => return Err(error),
        }
        Ok(())
    }

    /// Puts all the layers on the CPU.
    pub fn leave(&self, placement: &Placement, fault: &str) {
        let (gpu, advice) = (&placement.gpu, placement.advice());
        log::warn!("going on with the CPU, since {gpu} failed: {fault}{advice}");
        self.layers.store(0, Relaxed);
        self.has_failed.store(true, Relaxed);
    }
}
