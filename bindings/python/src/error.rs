//! From Rust's errors to the exceptions of `siskin/_errors.py`.

use std::panic::{self, AssertUnwindSafe};

use pyo3::{PyErr, import_exception};
use siskin_llm::ErrorKind;

import_exception!(siskin, CancelledError);
import_exception!(siskin, InternalError);
import_exception!(siskin, InvalidAnswerError);
import_exception!(siskin, InvalidFileError);
import_exception!(siskin, InvalidInputError);
import_exception!(siskin, IoError);
import_exception!(siskin, NetworkError);
import_exception!(siskin, OutOfMemoryError);
import_exception!(siskin, PromptTooLongError);
import_exception!(siskin, TemplateError);
import_exception!(siskin, UnsupportedError);

pub type Result<T> = std::result::Result<T, Error>;

/// An exception to be raised. Making one does not need the GIL.
pub struct Error(PyErr);

pub fn invalid_input(message: impl Into<String>) -> Error {
    Error(InvalidInputError::new_err(message.into()))
}

pub fn cancelled() -> Error {
    Error(CancelledError::new_err("cancelled"))
}

pub fn out_of_memory(message: String) -> Error {
    Error(OutOfMemoryError::new_err(message))
}

/// Turns a panic into an `InternalError`.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Error(InternalError::new_err(format!("a fault in Siskin: {text}"))))
    })
}

impl From<siskin_llm::Error> for Error {
    fn from(error: siskin_llm::Error) -> Self {
        let exception = match error.kind() {
            ErrorKind::Cancelled => CancelledError::new_err,
            ErrorKind::InvalidAnswer => InvalidAnswerError::new_err,
            ErrorKind::InvalidFile => InvalidFileError::new_err,
            ErrorKind::InvalidInput => InvalidInputError::new_err,
            ErrorKind::Io => IoError::new_err,
            ErrorKind::Network => NetworkError::new_err,
            ErrorKind::OutOfMemory => OutOfMemoryError::new_err,
            ErrorKind::PromptTooLong => PromptTooLongError::new_err,
            ErrorKind::Template => TemplateError::new_err,
            ErrorKind::Unsupported => UnsupportedError::new_err,
            _ => InternalError::new_err,
        };
        Self(exception(error.to_string()))
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}
