//! The GPUs that the drivers offer.

use std::fmt;

use serde::{Deserialize, Serialize};
use siskin_ggml::{Device, vulkan};

/// A device that Vulkan offers, from [`ModelBuilder::gpus`](crate::ModelBuilder::gpus).
#[derive(Clone, Debug)]
pub struct Gpu(pub(super) GpuInfo);

/// What is known of a GPU, in a form that a child process can send.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct GpuInfo {
    number: usize,
    name: String,
    driver: String,
    /// The device, its driver's version and the build of the shaders.
    pub identity: String,
    is_software: bool,
    shares_memory: bool,
    memory_bytes: u64,
    features: Vec<String>,
}

/// Loads the drivers, which may crash or hang.
pub(super) fn ask_drivers() -> Vec<GpuInfo> {
    let describe = |(number, info): (usize, vulkan::DeviceInfo)| GpuInfo {
        number,
        name: info.name().to_string(),
        driver: info.driver().to_string(),
        identity: info.identity().into(),
        is_software: info.is_software(),
        shares_memory: info.shares_memory(),
        memory_bytes: info.memory_bytes(),
        features: info.features().into_iter().map(String::from).collect(),
    };
    vulkan::devices().into_iter().enumerate().map(describe).collect()
}

impl Gpu {
    /// What to pass to [`ModelBuilder::device`](crate::ModelBuilder::device) for it.
    pub fn device(&self) -> Device {
        Device::Vulkan(self.0.number)
    }

    /// Its maker's name for it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name and version of its driver.
    pub fn driver(&self) -> &str {
        &self.0.driver
    }

    /// Whether it is a program that imitates a GPU on the CPU.
    pub fn is_software(&self) -> bool {
        self.0.is_software
    }

    /// Whether it and the CPU use the same memory, as on a phone.
    pub fn shares_memory(&self) -> bool {
        self.0.shares_memory
    }

    /// How much memory a model may use on it.
    pub fn memory_bytes(&self) -> u64 {
        self.0.memory_bytes
    }

    /// The optional features that it has and that some kernel uses.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.0.features.iter().map(String::as_str)
    }
}

/// Such as `vulkan:0 (Adreno 750)`.
impl fmt::Display for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.device(), self.name())
    }
}
