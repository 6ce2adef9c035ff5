//! From a GGUF file to a packed model, and back.

use std::path::PathBuf;

use pyo3::prelude::*;
use siskin_llm::files::{self, FileOptions};
use siskin_llm::{Cancel, Gguf};

use crate::call::Call;
use crate::error::Result;
use crate::handle::Handle;

/// Packs, or unpacks if `packs` is false.
pub fn pack<'py>(
    py: Python<'py>,
    packs: bool,
    model: PathBuf,
    output: PathBuf,
    on_progress: Option<Bound<'py, PyAny>>,
    cancel: Option<Handle<Cancel>>,
) -> Result<()> {
    let user_cancel = cancel.map(|handle| handle.get(py)).transpose()?;
    Call { user_cancel, on_progress, ..Call::default() }.run(py, move |worker| {
        let options = FileOptions::new().cancel(&worker.cancel).on_progress(worker.observer());
        let input =
            Gguf::open(siskin_llm::locate(&model, &options)?).map_err(siskin_llm::Error::from)?;
        let write = if packs { files::pack } else { files::unpack };
        Ok(write(&input, output, &options)?)
    })
}
