//! The binary, end to end, on tiny models.

mod chat;
mod devices;
#[cfg(target_os = "linux")]
mod faults;
mod inputs;
mod llama_cpp;
mod measure;
mod program;
mod read;
mod run;
mod saving;
mod serve;
