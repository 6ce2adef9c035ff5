//! Checks on what C passes, and conversions from its strings.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::path::Path;
use std::{slice, str};

use siskin_llm::Gguf;

use crate::error::{Result, guard, required, siskin_error};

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
    // C allows a `void *` to point anywhere.
    if !start.is_aligned() {
        return Err(siskin_error::invalid(format!("{name} is not aligned for its type")));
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
/// `starts` is NULL or points to `count` texts, which last for `'a`. `lengths` points to as many
/// lengths, or is NULL if the texts end in NUL.
pub(crate) unsafe fn read_texts<'a>(
    starts: *const *const c_char,
    lengths: *const usize,
    count: usize,
    name: &str,
) -> Result<Vec<&'a str>> {
    // SAFETY: the caller's promise.
    let starts = unsafe { read_array(starts, count, name) }?;
    let read = |(index, &start)| {
        let name = format!("{name}[{index}]");
        match lengths.is_null() {
            // SAFETY: the caller's promise.
            true => unsafe { read_name(start, &name) },
            // SAFETY: the caller's promise.
            false => unsafe { read_text(start, *lengths.add(index), &name) },
        }
    };
    starts.iter().enumerate().map(read).collect()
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

/// A file of its own for a descriptor, and the length of the part at `offset`. A `length` of 0
/// stands for the rest.
///
/// # Safety
///
/// `fd` is negative, or stays open during the call.
pub(crate) unsafe fn read_descriptor(fd: c_int, offset: u64, length: u64) -> Result<(File, u64)> {
    if fd < 0 {
        return Err(siskin_error::invalid(format!("{fd} is not a file descriptor")));
    }
    // SAFETY: the caller's promise.
    let file = unsafe { duplicate(fd) }?;
    let length = match length {
        0 => file.metadata()?.len().saturating_sub(offset),
        length => length,
    };
    Ok((file, length))
}

/// # Safety
///
/// As for [`read_descriptor`].
pub(crate) unsafe fn read_gguf(fd: c_int, offset: u64, length: u64) -> Result<Gguf> {
    // SAFETY: the caller's promise.
    let (file, length) = unsafe { read_descriptor(fd, offset, length) }?;
    Ok(Gguf::from_file(file, offset, length)?)
}

#[cfg(unix)]
unsafe fn duplicate(fd: c_int) -> Result<File> {
    // SAFETY: the caller's promise that it is open.
    Ok(unsafe { std::os::fd::BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()?.into())
}

#[cfg(not(unix))]
unsafe fn duplicate(_: c_int) -> Result<File> {
    let message = "this system has no file descriptors; open the file by its path";
    Err(siskin_error::new(crate::error::SISKIN_ERROR_UNSUPPORTED, message))
}

/// Runs the body of a setter, which leaves the settings as they were if it fails.
pub(crate) fn update<T: Clone>(
    settings: Option<&mut T>,
    name: &str,
    change: impl FnOnce(T) -> Result<T>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let settings = required(settings, name)?;
        *settings = change(settings.clone())?;
        Ok(())
    })
}

/// A struct's size is fixed for ever, so what a later version adds can only hang from this field.
pub(crate) fn check_reserved(reserved: *const c_void) -> Result<()> {
    match reserved.is_null() {
        true => Ok(()),
        false => Err(siskin_error::invalid("the field `reserved` must be NULL")),
    }
}
