//! Making GGUF files, and the cache that keeps them.
//!
//! ```no_run
//! use siskin_llm::files::{self, FileOptions, FileType};
//!
//! let options = FileOptions::new().on_progress(|progress| {
//!     eprintln!("{} of {} bytes", progress.done(), progress.total());
//! });
//! files::convert("SmolLM2-135M-Instruct", "smol.gguf", FileType::Q4_K_M, &options)?;
//! # Ok::<(), siskin_llm::Error>(())
//! ```

pub(crate) mod cache;
pub(crate) mod companions;
pub(crate) mod convert;
pub(crate) mod environment;
mod file_type;
mod folder;
mod importance;
pub(crate) mod listing;
mod mix;
pub(crate) mod model_dir;
pub(crate) mod names;
mod options;
mod output;
mod pack;
mod quantize;
pub(crate) mod unfinished;
mod weighted;

use std::path::Path;

pub use cache::{Cache, CachedModel};
pub use companions::find_projector;
pub use convert::{convert, convert_projector};
pub use file_type::FileType;
pub use importance::ImportanceMatrix;
pub use options::{FileOptions, Progress, Stage};
pub use pack::{pack, unpack};
pub use quantize::quantize;

use crate::{Error, ErrorKind, Result};

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidFile, message)
}

pub(crate) fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

/// Makes an error name the file that it is about.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> AtPath<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().about(path.display()))
    }
}
