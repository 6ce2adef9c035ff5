//! What this CPU has: its features, the tiers of kernels that it runs, and its cores.
//!
//! A context chooses well by itself. This module is for showing the choice, and for overriding it.

// This folder is also the CPU back end. Each module imports only those after it in this list:
// backend, executable, bind, lower, steps, weights, device, threads, hardware, mask.
mod backend;
mod bind;
mod device;
mod executable;
mod hardware;
mod lower;
mod mask;
mod steps;
mod threads;
pub(crate) mod weights;

pub(crate) use device::Cpu;
pub(crate) use executable::CpuExecutable;
pub use hardware::{Core, cores, explain_choice, features, tiers};
pub use mask::CpuMask;
