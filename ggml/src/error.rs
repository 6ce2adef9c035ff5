//! The crate's one error type.

use std::panic::{AssertUnwindSafe, catch_unwind};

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
    /// A graph has a mistake in it, such as shapes that do not fit.
    InvalidGraph,
    /// A size overflowed, or the memory could not be had.
    OutOfMemory,
    /// The caller cancelled the work.
    Cancelled,
    /// A fault in Siskin itself.
    Internal,
    /// A GPU's driver failed, or the GPU was lost. Its context, tensors and states are of no more use.
    Device,
}

/// Defines `Error` and `Result` around an enum of kinds. `siskin-llm` has other kinds, so its error
/// is a type of its own, made from the same code. This is not part of the stable interface.
#[doc(hidden)]
#[macro_export]
macro_rules! define_error {
    ($Kind:ident) => {
        /// The result of anything in this crate that can fail.
        pub type Result<T> = std::result::Result<T, Error>;

        /// What went wrong, in words that name the cause.
        #[derive(Debug, Clone)]
        pub struct Error {
            kind: $Kind,
            message: String,
        }

        impl Error {
            pub(crate) fn new(kind: $Kind, message: impl Into<String>) -> Self {
                Self { kind, message: message.into() }
            }

            pub(crate) fn invalid_input(message: impl Into<String>) -> Self {
                Self::new($Kind::InvalidInput, message)
            }

            /// Says where it happened: `subject: message`.
            pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
                Self::new(self.kind, format!("{subject}: {}", self.message))
            }

            /// The class of this error.
            pub fn kind(&self) -> $Kind {
                self.kind
            }
        }

        impl std::fmt::Display for Error {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(&self.message)
            }
        }

        impl std::error::Error for Error {}

        impl From<std::io::Error> for Error {
            fn from(error: std::io::Error) -> Self {
                let out_of_memory = error.kind() == std::io::ErrorKind::OutOfMemory;
                let kind = if out_of_memory { $Kind::OutOfMemory } else { $Kind::Io };
                Self::new(kind, error.to_string())
            }
        }
    };
}

define_error!(ErrorKind);

// The kernel crates are not part of the stable interface.
#[doc(hidden)]
impl From<siskin_kernels_vulkan::Error> for Error {
    fn from(error: siskin_kernels_vulkan::Error) -> Self {
        use siskin_kernels_vulkan::Error::*;
        let kind = match error {
            Refused(_) | Failed(_) => ErrorKind::Device,
            TooLarge(_) => ErrorKind::Unsupported,
            OutOfMemory => ErrorKind::OutOfMemory,
            Cancelled => ErrorKind::Cancelled,
        };
        Self::new(kind, error.to_string())
    }
}

/// Runs `work`, and turns a panic into an error.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref().copied()).unwrap_or("a panic");
        Err(Error::new(ErrorKind::Internal, format!("internal error: {text}")))
    })
}
