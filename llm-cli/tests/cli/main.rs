//! The binary, end to end, on tiny models.

mod inputs;
mod measure;
mod program;
mod read;
mod run;
