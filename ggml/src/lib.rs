//! A fast tensor library for CPUs and GPUs, with quantised weights and GGUF files.
//!
//! You describe a computation as a [`Graph`], turn it into a [`Plan`] once, and run that many times.
//!
//! ```
//! use siskin_ggml::{Context, Graph};
//!
//! let context = Context::new()?;
//! let weights = context.tensor([2, 3], &[1.0f32, 0.0, -1.0, 0.5, 0.5, 0.5])?;
//! let bias = context.tensor([2], &[0.0f32, 1.0])?;
//!
//! let graph = Graph::new(&context);
//! let x = graph.input::<f32>("x", (graph.dim("rows"), 3));
//! graph.output("y", (x.linear(&weights) + &bias).relu());
//! let mut plan = graph.plan()?;
//!
//! plan.set("x", &[1.0f32, 2.0, 3.0, 6.0, 5.0, 4.0])?; // two rows
//! plan.run()?;
//! assert_eq!(plan.get::<f32>("y")?, [0.0, 4.0, 2.0, 8.5]);
//! # Ok::<(), siskin_ggml::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | choose threads and kernels | [`Context`], [`cpu`] |
//! | run on a GPU | [`Device`], [`vulkan`] |
//! | make, load and quantise weights | [`Tensor`], [`Gguf`], [`TensorType`] |
//! | find an operation | [`Node`], [`Graph`] |
//! | let each run decide a size | [`Dim`] |
//! | run sequences with caches or recurrent state | [`State`], [`Pass`] |
//! | see where the time and the memory go | [`Plan::profile`], [`Plan::to_graphviz`] |
//!
//! A result repeats, bit for bit, for the same version, tier of kernels or GPU driver, and sequence
//! of passes.

#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr, clippy::exit))]

// Each folder imports only those after it in this list:
// graph, plan, context, vulkan, cpu, backend, ir, tensor, gguf.
mod backend;
mod cache_type;
mod cancel;
mod context;
pub mod cpu;
mod device;
mod element;
mod error;
mod gguf;
mod graph;
mod ir;
mod layout;
mod memory;
mod plan;
mod shape;
mod tensor;
pub mod vulkan;

pub use cache_type::CacheType;
pub use cancel::Cancel;
pub use context::{Context, ContextBuilder};
pub use device::Device;
pub use element::{Element, Float};
pub use error::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use gguf::FileContents;
pub use gguf::{FromValue, Gguf, GgufWriter, TensorInfo, TensorType, TensorWriter, Value};
pub use graph::{
    Attention, Cache, CacheOptions, Graph, Interpolation, Node, Operand, Padding, Rope, Window,
};
#[doc(hidden)]
pub use plan::StatePool;
pub use plan::{Pass, Plan, State, StepTime};
pub use shape::{Dim, IntoShape, Size};
pub use tensor::{LoadOptions, Tensor};
