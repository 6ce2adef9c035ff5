//! Checks on what C passes, and conversions from its strings.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::{slice, str};

use crate::error::{Result, required, siskin_error};

/// A pointer that goes back to the caller's callback.
#[derive(Clone, Copy)]
pub(crate) struct UserData(*mut c_void);

// SAFETY: it is never followed here, and each callback's comment says which threads call it.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut c_void {
        self.0
    }
}

/// # Safety
///
/// `start` is NULL, or points to `length` values that last for `'a`.
pub(crate) unsafe fn read_array<'a, T>(
    start: *const T,
    length: usize,
    name: &str,
) -> Result<&'a [T]> {
    if length == 0 {
        return Ok(&[]);
    }
    required((!start.is_null()).then_some(()), name)?;
    // Other libraries take -1 to mean that text ends in NUL.
    if length > isize::MAX as usize / size_of::<T>() {
        return Err(siskin_error::invalid(format!(
            "the length of {name} is negative or too large"
        )));
    }
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { slice::from_raw_parts(start, length) })
}

/// # Safety
///
/// As for [`read_array`].
pub(crate) unsafe fn read_text<'a>(
    start: *const c_char,
    length: usize,
    name: &str,
) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    utf8(unsafe { read_array(start.cast(), length, name) }?, name)
}

/// # Safety
///
/// `start` is NULL, or points to bytes that end in NUL and last for `'a`.
pub(crate) unsafe fn read_name<'a>(start: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    utf8(unsafe { until_nul(start, name) }?, name)
}

/// # Safety
///
/// As for [`read_name`].
pub(crate) unsafe fn read_path<'a>(start: *const c_char, name: &str) -> Result<&'a Path> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { until_nul(start, name) }?;
    #[cfg(unix)]
    let path: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(bytes);
    #[cfg(not(unix))]
    let path = utf8(bytes, name)?;
    Ok(Path::new(path))
}

unsafe fn until_nul<'a>(start: *const c_char, name: &str) -> Result<&'a [u8]> {
    required((!start.is_null()).then_some(()), name)?;
    // SAFETY: the promise of `read_name`'s caller, and the check above.
    Ok(unsafe { CStr::from_ptr(start) }.to_bytes())
}

fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| siskin_error::invalid(format!("{name}: {error}")))
}
