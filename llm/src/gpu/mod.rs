//! Deciding whether a model runs on a GPU, without letting the driver take the program down twice.
//!
//! A *trial* runs a few of the model's layers on the GPU and on the CPU, and compares them. What it
//! finds is kept on disk as the *verdict*. Calls into a driver run in a child process if the program
//! offers one, and otherwise behind a *marker*, which only a crash or a hang leaves behind.

mod choice;
mod drivers;
mod fit;
pub mod isolation;
mod listing;
mod placement;
mod reference;
mod select;
mod settings;
mod store;
mod system;
mod timings;
mod trial;
mod variants;
mod verdict;

pub use choice::DeviceChoice;
pub(crate) use fit::fewer_layers;
pub use listing::Gpu;
pub(crate) use placement::Placement;
pub(crate) use reference::NAN_LOGITS;
pub(crate) use settings::GpuSettings;

use crate::{Error, ErrorKind};

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the load was cancelled")
}
