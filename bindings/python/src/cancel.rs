//! The flag behind `siskin.Cancel`.

use pyo3::Python;
use siskin_llm::Cancel;

use crate::error::Result;
use crate::handle::Handle;

pub fn new_cancel(_: Python<'_>) -> Result<Handle<Cancel>> {
    Ok(Handle::plain("flag", Cancel::new()))
}

pub fn set_cancelled(py: Python<'_>, cancel: Handle<Cancel>, raised: bool) -> Result<()> {
    let set = if raised { Cancel::cancel } else { Cancel::reset };
    set(&*cancel.get(py)?);
    Ok(())
}

pub fn is_cancelled(py: Python<'_>, cancel: Handle<Cancel>) -> Result<bool> {
    Ok(cancel.get(py)?.is_cancelled())
}
