//! Errors, and the guard that turns every failure into one.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, io, ptr};

use siskin_llm::ErrorKind;

/// A fault in Siskin itself. A session that met one fails all its later calls.
pub const SISKIN_ERROR_INTERNAL: i32 = 1;
/// A file could not be read or written.
pub const SISKIN_ERROR_IO: i32 = 2;
/// A file is damaged, incomplete, or not what it should be.
pub const SISKIN_ERROR_INVALID_FILE: i32 = 3;
/// Valid, but not something that this build or this CPU can do.
pub const SISKIN_ERROR_UNSUPPORTED: i32 = 4;
/// The caller passed a value that cannot be used.
pub const SISKIN_ERROR_INVALID_INPUT: i32 = 5;
/// A prompt is longer than the context.
pub const SISKIN_ERROR_PROMPT_TOO_LONG: i32 = 6;
/// A chat template is missing or faulty, or refused the conversation.
pub const SISKIN_ERROR_TEMPLATE: i32 = 7;
/// The memory could not be had.
pub const SISKIN_ERROR_OUT_OF_MEMORY: i32 = 8;
/// The work was cancelled.
pub const SISKIN_ERROR_CANCELLED: i32 = 9;
/// The model's finished answer does not fit its schema. Asking again may give one that does.
pub const SISKIN_ERROR_INVALID_ANSWER: i32 = 10;
/// A graph of siskin_tensor.h has a mistake in it, such as shapes that do not fit.
pub const SISKIN_ERROR_INVALID_GRAPH: i32 = 11;
/// A GPU failed under siskin_tensor.h. Its context, tensors and states are of no more use.
pub const SISKIN_ERROR_DEVICE: i32 = 12;

pub(crate) type Result<T> = std::result::Result<T, siskin_error>;

/// What went wrong.
#[derive(Clone)]
pub struct siskin_error {
    pub(crate) code: i32,
    message: CString,
}

impl siskin_error {
    pub(crate) fn new(code: i32, message: impl AsRef<str>) -> Self {
        Self { code, message: c_string(message.as_ref()) }
    }

    pub(crate) fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(SISKIN_ERROR_INVALID_INPUT, message)
    }

    /// Says what it happened to.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.code, format!("{subject}: {}", self.message.to_string_lossy()))
    }
}

impl From<siskin_llm::Error> for siskin_error {
    fn from(error: siskin_llm::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Io => SISKIN_ERROR_IO,
            ErrorKind::InvalidFile => SISKIN_ERROR_INVALID_FILE,
            ErrorKind::Unsupported => SISKIN_ERROR_UNSUPPORTED,
            ErrorKind::InvalidInput => SISKIN_ERROR_INVALID_INPUT,
            ErrorKind::PromptTooLong => SISKIN_ERROR_PROMPT_TOO_LONG,
            ErrorKind::Template => SISKIN_ERROR_TEMPLATE,
            ErrorKind::OutOfMemory => SISKIN_ERROR_OUT_OF_MEMORY,
            ErrorKind::Cancelled => SISKIN_ERROR_CANCELLED,
            ErrorKind::InvalidAnswer => SISKIN_ERROR_INVALID_ANSWER,
            _ => SISKIN_ERROR_INTERNAL,
        };
        Self::new(code, error.to_string())
    }
}

impl From<io::Error> for siskin_error {
    fn from(error: io::Error) -> Self {
        siskin_llm::Error::from(error).into()
    }
}

/// An argument that may not be NULL.
pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| siskin_error::invalid(format!("{name} is NULL")))
}

/// A message for C, with any NUL in it spelled out.
pub(crate) fn c_string(message: &str) -> CString {
    CString::new(message.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of a call. A panic must not reach C, so it becomes an error.
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> Option<Box<siskin_error>> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(siskin_error::new(SISKIN_ERROR_INTERNAL, format!("a fault in Siskin: {cause}")))
    });
    outcome.err().map(Box::new)
}

/// Runs the body of a call that makes a handle.
pub(crate) fn create<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    body: impl FnOnce() -> Result<T>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let out = required(out, "out")?.write(ptr::null_mut());
        *out = Box::into_raw(Box::new(body()?));
        Ok(())
    })
}

/// Runs the body of a call that does some work but cannot return an error. NULL or a panic gives 0.
pub(crate) fn or_default<H, T: Default>(handle: Option<H>, body: impl FnOnce(H) -> T) -> T {
    catch_unwind(AssertUnwindSafe(|| handle.map(body))).ok().flatten().unwrap_or_default()
}

/// Frees a handle. There is no one to tell of a panic here.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    or_default(handle, drop);
}

/// One of the SISKIN_ERROR values.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_error_code(error: Option<&siskin_error>) -> i32 {
    error.map_or(0, |error| error.code)
}

/// The cause, in English. It lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_error_message(error: Option<&siskin_error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_error_free(error: Option<Box<siskin_error>>) {
    free(error);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_leaves_no_handle() {
        let mut out = MaybeUninit::new(ptr::dangling_mut::<u8>());
        let error = create(Some(&mut out), || panic!("row {} is\0missing", 3)).unwrap();
        assert_eq!(error.code, SISKIN_ERROR_INTERNAL);
        assert_eq!(error.message.to_str(), Ok("a fault in Siskin: row 3 is\\0missing"));
        // SAFETY: it was made with a value.
        assert!(unsafe { out.assume_init() }.is_null());
    }

    #[test]
    fn a_panic_gives_zero_where_there_is_no_error_to_return() {
        let at = |index: Option<usize>| or_default(index, |index| [7u64][index]);
        assert_eq!([Some(0), Some(1), None].map(at), [7, 0, 0]);
    }
}
