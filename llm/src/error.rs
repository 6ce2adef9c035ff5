//! The crate's one error type.

use std::{fmt, io};

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, in words that name the cause.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The class of an [`Error`], for a program to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// A file is damaged, incomplete, or not what it should be.
    InvalidFile,
    /// Valid, but not something that this build or this CPU can do.
    Unsupported,
    /// The caller passed a value that cannot be used.
    InvalidInput,
    /// A prompt is longer than the context.
    PromptTooLong,
    /// A chat template is faulty, or refused the conversation.
    Template,
    /// The hub could not be reached, or refused a request.
    Network,
    /// A size overflowed, or the memory could not be had.
    OutOfMemory,
    /// The caller cancelled the work.
    Cancelled,
    /// A fault in Siskin itself.
    Internal,
    /// A queue is full. The same request may succeed later.
    Busy,
    /// The model's finished answer does not fit its schema. Asking again may give one that does.
    InvalidAnswer,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn invalid_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// Says where it happened: `subject: message`.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{subject}: {}", self.message))
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let out_of_memory = error.kind() == io::ErrorKind::OutOfMemory;
        let kind = if out_of_memory { ErrorKind::OutOfMemory } else { ErrorKind::Io };
        Self::new(kind, error.to_string())
    }
}

impl From<siskin_ggml::Error> for Error {
    fn from(error: siskin_ggml::Error) -> Self {
        use siskin_ggml::ErrorKind as Cause;
        let kind = match error.kind() {
            Cause::Io => ErrorKind::Io,
            // Graphs are built from a file's shapes, so a mistake in one is the file's.
            Cause::InvalidFile | Cause::InvalidGraph => ErrorKind::InvalidFile,
            Cause::Unsupported => ErrorKind::Unsupported,
            Cause::InvalidInput => ErrorKind::InvalidInput,
            Cause::OutOfMemory => ErrorKind::OutOfMemory,
            Cause::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::Internal,
        };
        Self::new(kind, error.to_string())
    }
}
