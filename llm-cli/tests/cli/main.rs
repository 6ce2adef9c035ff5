//! The binary, end to end, on tiny models.

mod chat;
mod inputs;
mod measure;
mod program;
mod read;
mod run;
mod serve;
