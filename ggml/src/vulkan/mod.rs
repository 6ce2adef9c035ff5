//! The GPUs that Vulkan offers, and how fast they are.
//!
//! To run on one, give its [`Device`](crate::Device) to a [context](crate::ContextBuilder::device).
//! Vulkan is opened only then, or by [`devices`], so a program starts on a machine without it.
//!
//! ```
//! use siskin_ggml::{Context, Device, vulkan};
//!
//! let gpu = vulkan::devices().into_iter().find(|gpu| !gpu.is_software());
//! let context = Context::builder().device(gpu.map_or(Device::Cpu, |gpu| gpu.device())).build()?;
//! # Ok::<(), siskin_ggml::Error>(())
//! ```

// This folder is also the Vulkan back end. Each module imports only those after it in this list:
// backend, split, placement, executable, lower, exchange, resources, weights, info, gpu.
mod backend;
mod exchange;
mod executable;
mod gpu;
mod info;
mod lower;
mod placement;
mod resources;
mod split;
mod weights;

pub(crate) use gpu::{Gpu, GpuOptions};
pub use info::{DeviceInfo, Peak, devices, peak};
