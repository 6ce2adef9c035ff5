//! The device that tests run their models on.

use std::{env, process};

use siskin_llm::{Device, Model, ModelBuilder};

/// The one that `SISKIN_TEST_DEVICE` names, or else the CPU.
pub fn device() -> Device {
    let name = env::var("SISKIN_TEST_DEVICE").ok().filter(|name| !name.is_empty());
    name.map_or(Device::Cpu, |name| name.parse().expect("SISKIN_TEST_DEVICE names a device"))
}

/// Whether a test that needs a GPU can run. If not, this says that it is skipped.
pub fn has_gpu() -> bool {
    if device() == Device::Cpu {
        eprintln!("skipped: this test needs SISKIN_TEST_DEVICE=vulkan");
    }
    device() != Device::Cpu
}

/// Settings for that device. No trial and no other run's verdict can send a model to the CPU, where
/// a test would pass for the wrong reason.
pub fn builder(scratch: &str) -> ModelBuilder {
    let cache = format!("{scratch}/devices/{}-{}", process::id(), fastrand::u64(..));
    Model::builder().device(device()).device_cache(cache).skip_gpu_trial()
}
