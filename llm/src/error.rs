//! The crate's one error type. `Error` and `Result` come from a macro shared with `siskin-ggml`.

use siskin_ggml::Cancel;

siskin_ggml::define_error!(ErrorKind);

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
            // A GPU's fault comes here too. The model then moves to the CPU, so no caller sees it.
            _ => ErrorKind::Internal,
        };
        Self::new(kind, error.to_string())
    }
}

pub(crate) fn check_cancel(cancel: Option<&Cancel>) -> Result<()> {
    match cancel.is_some_and(Cancel::is_cancelled) {
        true => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
        false => Ok(()),
    }
}
