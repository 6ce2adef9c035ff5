//! The C interface to the tensor library.

mod attention;
mod context;
mod convolutions;
mod elementwise;
mod error;
mod gguf;
mod gguf_writer;
mod graph;
mod loading;
mod metadata;
mod plan;
mod products;
mod recurrences;
mod reductions;
mod scope;
mod state;
mod tensor_type;
mod views;
mod weights;
