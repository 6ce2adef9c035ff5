//! The binary, end to end, on tiny models.

mod chat;
mod devices;
#[cfg(feature = "tokenizers")]
mod embed;
#[cfg(target_os = "linux")]
mod faults;
mod inputs;
mod llama_cpp;
mod measure;
#[cfg(feature = "vision")]
mod pictures;
mod program;
mod read;
mod run;
mod saving;
mod serve;
