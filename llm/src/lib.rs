//! Runs quantised GGUF language models on the CPU, or on a GPU through Vulkan.
//!
//! A [`Model`] holds the weights and is shared. A [`Session`] holds one conversation and its KV
//! cache. A [`Batch`] runs several sessions in the same forward passes, and a [`Scheduler`] runs a
//! batch for many threads, with continuous batching. A [`Message`] may hold [`Picture`]s. An
//! [`Embedder`] turns texts into vectors, and a [`Reranker`] scores documents.
//!
//! ```no_run
//! use siskin_llm::{Chat, GenerateOptions, Message, Model};
//!
//! let model = Model::open("model.gguf")?;
//! let mut chat = Chat::new();
//! chat.push(Message::user("Why is the sky blue?"));
//!
//! let options = GenerateOptions::new().max_tokens(200);
//! for piece in model.session().generate(&model.chat_prompt(&chat)?, &options) {
//!     print!("{}", piece?);
//! }
//! # Ok::<(), siskin_llm::Error>(())
//! ```

#![forbid(unsafe_code)]
#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr, clippy::exit))]

mod cache;
mod chat;
mod draft;
mod embedding;
mod error;
pub mod files;
mod generation;
mod gpu;
mod grammar;
#[cfg(feature = "hub")]
pub mod hub;
mod importance;
mod locate;
mod model;
mod network;
mod perplexity;
mod resources;
mod sampling;
mod saved;
mod scheduler;
mod schema;
mod session;
mod structured;
mod tokenizer;
mod tools;
mod vision;

pub use cache::{CacheGroup, CacheStats};
pub use chat::{Chat, ChatTemplate, Message, Prompt};
pub use draft::Draft;
pub use embedding::{EmbedOptions, Embedder, Embeddings, RankOptions, Ranking, Reranker};
pub use error::{Error, ErrorKind, Result};
pub use generation::{
    Batch, Finish, GenerateOptions, Generation, Grammar, Job, JsonSchema, Piece, Request, Usage,
};
#[doc(hidden)]
pub use gpu::isolation;
pub use gpu::{DeviceChoice, Gpu};
pub use locate::locate;
pub use model::{Adapter, Model, ModelBuilder, ModelInfo};
pub use network::{ModelKind, architectures};
pub use perplexity::{Perplexity, PerplexityOptions};
#[doc(hidden)]
pub use resources::memory_limit;
pub use sampling::{Logprob, SamplerOrder, Sampling};
pub use saved::SavedSession;
pub use scheduler::{Scheduler, SchedulerOptions, Ticket};
pub use session::{Logits, Session};
pub use siskin_ggml::cpu::CpuMask;
pub use siskin_ggml::{CacheType, Cancel, Context, Device, Gguf, StepTime};
pub use tokenizer::{EncodeOptions, Tokenizer};
pub use tools::{ToolCallPart, ToolChoice};
pub use vision::Picture;

/// For the project's own fuzzer. No ordinary build has it.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use crate::tools::samples::{WRITTEN, assert_cuts_change_nothing};
}
