//! Describing and measuring GPUs.

use siskin_kernels_vulkan::{self as kernels, Adapter, DeviceType, Shader};

use super::GpuOptions;
use crate::{Context, Device, Error, Result};

/// One of the [`devices`].
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    device: Device,
    name: String,
    driver: String,
    identity: String,
    is_software: bool,
    shares_memory: bool,
    memory_bytes: u64,
    features: Vec<&'static str>,
}

/// The devices that Siskin can run on through Vulkan: discrete GPUs first, then integrated ones,
/// then software drivers. There are none without Vulkan 1.1. This loads every driver.
pub fn devices() -> Vec<DeviceInfo> {
    // A mistake in them is reported when a device is opened.
    let switches = GpuOptions::default().switches().unwrap_or_default();
    let describe = |(index, adapter): (usize, Adapter)| {
        let features =
            [(adapter.has_dot, "integer-dot"), (adapter.has_matrix(), "cooperative-matrix")];
        DeviceInfo {
            device: Device::Vulkan(index),
            identity: format!("{}, {:016x}", adapter.identity, Shader::build()),
            is_software: adapter.device_type == DeviceType::Software,
            shares_memory: adapter.shares_memory(),
            memory_bytes: adapter.memory_bytes,
            features: features.into_iter().filter_map(|(has, name)| has.then_some(name)).collect(),
            name: adapter.name,
            driver: adapter.driver,
        }
    };
    Adapter::all(&switches).into_iter().enumerate().map(describe).collect()
}

impl DeviceInfo {
    /// What chooses it.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name and the version of its driver.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// A key for what is learnt about it. It changes with the device, the driver and Siskin's kernels.
    #[doc(hidden)]
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Whether it is a driver that runs on the CPU, far more slowly than Siskin's own kernels do.
    pub fn is_software(&self) -> bool {
        self.is_software
    }

    /// Whether the CPU can read its memory at full speed, as on most phones.
    pub fn shares_memory(&self) -> bool {
        self.shares_memory
    }

    /// The memory that this process may use on it.
    pub fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    /// The optional features that it has and that kernels use: `integer-dot` and `cooperative-matrix`.
    pub fn features(&self) -> Vec<&'static str> {
        self.features.clone()
    }
}

/// A GPU's highest rates, from [`peak`]. A multiply-add counts as two operations.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Peak(kernels::Peak);

/// Measures the GPU of a context, which takes a few seconds.
#[doc(hidden)]
pub fn peak(context: &Context) -> Result<Peak> {
    let gpu = context.gpu().ok_or_else(|| Error::invalid_input("the context has no GPU"))?;
    Ok(Peak(kernels::Peak::measure(&gpu.device)?))
}

impl Peak {
    /// How fast it reads its memory.
    pub fn bytes_per_second(&self) -> f64 {
        self.0.bytes_per_second
    }

    /// Its arithmetic in f32.
    pub fn f32_ops_per_second(&self) -> f64 {
        self.0.f32_ops_per_second
    }

    /// Its integer dot products, if it has them.
    pub fn int8_ops_per_second(&self) -> Option<f64> {
        self.0.int8_ops_per_second
    }
}
