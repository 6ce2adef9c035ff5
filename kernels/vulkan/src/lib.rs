//! Kernels for GPUs, and what runs them through Vulkan 1.1.
//!
//! **Internal to Siskin:** this crate has no stable interface; use `siskin-ggml`.
//!
//! Open a [`Device`], list operations on [`Matrix`] views of its [`Buffer`]s in a [`Recorder`], and
//! run the resulting [`Commands`] any number of times. The kernels are GLSL, in `shaders/`.

#![allow(unsafe_code)]

// Each module imports only those after it in this list: statistics, catalogue, peak, ops,
// recorder, commands, descriptors, dispatch, chain, matrix, buffer, device, pipelines, kernel,
// budget, adapter, options.
mod adapter;
mod budget;
mod buffer;
mod catalogue;
mod chain;
mod commands;
mod descriptors;
mod device;
mod dispatch;
mod error;
mod kernel;
mod matrix;
mod ops;
mod options;
mod peak;
mod pipelines;
mod recorder;
mod statistics;

pub use adapter::{Adapter, DeviceType};
pub use buffer::{Buffer, Placement};
pub use catalogue::{Entry, catalogue};
pub use chain::ChainOp;
pub use commands::Commands;
pub use device::Device;
pub use error::{Error, Result};
pub use kernel::{Kernel, Shader};
pub use matrix::Matrix;
pub use ops::*;
pub use options::{Options, Refusal};
pub use peak::Peak;
pub use recorder::Recorder;
pub use statistics::{Compiler, Statistic};
