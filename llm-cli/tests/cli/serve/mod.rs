//! `serve`, over real connections. The ignored tests run from `cargo xtask test-server`.

mod access;
mod adapters;
#[cfg(feature = "hub")]
mod agent;
mod answers;
mod choices;
mod client;
#[cfg(feature = "tokenizers")]
mod embeddings;
mod fields;
mod gpu;
mod limits;
mod llama;
mod messages;
mod models;
mod page;
#[cfg(feature = "vision")]
mod pictures;
mod refusals;
#[cfg(unix)]
mod replicas;
mod responses;
mod reuse;
mod samplers;
mod server;
#[cfg(target_os = "linux")]
mod soak;
mod tools;
