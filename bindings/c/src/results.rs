//! Handing text and arrays to C.

use std::ffi::c_char;

use crate::error::{Result, required, siskin_error};

/// Text with a NUL after it. Unlike a `CString`, it may hold others.
pub(crate) struct Terminated(String);

impl Terminated {
    pub fn new(text: &str) -> Self {
        Self(format!("{text}\0"))
    }

    pub fn start(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }

    pub fn len(&self) -> usize {
        self.0.len() - 1
    }
}

/// # Safety
///
/// `buffer` is NULL, or has room for `capacity` values.
pub(crate) unsafe fn copy_out<T: Copy>(
    values: &[T],
    buffer: *mut T,
    capacity: usize,
) -> Result<()> {
    let needed = values.len();
    if buffer.is_null() {
        return Ok(());
    }
    if needed > capacity {
        return Err(siskin_error::invalid(format!(
            "the capacity is {capacity}, and must be {needed}"
        )));
    }
    // SAFETY: the caller's promise, and the checks above. As bytes, it need not be aligned.
    unsafe {
        buffer.cast::<u8>().copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values));
    }
    Ok(())
}

/// As [`copy_out`], where the caller knows the size and so may not pass NULL to ask for it.
///
/// # Safety
///
/// As for [`copy_out`].
pub(crate) unsafe fn fill<T: Copy>(values: &[T], buffer: *mut T, capacity: usize) -> Result<()> {
    required((values.is_empty() || !buffer.is_null()).then_some(()), "the buffer")?;
    // SAFETY: the caller's promise.
    unsafe { copy_out(values, buffer, capacity) }
}

/// Copies text and a NUL, and sets the length without the NUL.
///
/// # Safety
///
/// As for [`copy_out`].
pub(crate) unsafe fn copy_text(
    text: &[u8],
    buffer: *mut c_char,
    capacity: usize,
    length: &mut usize,
) -> Result<()> {
    *length = text.len();
    // SAFETY: the caller's promise.
    unsafe { copy_out(&[text, b"\0"].concat(), buffer.cast(), capacity) }
}

/// The start of a list, or NULL if it is empty or missing.
pub(crate) fn start_of<T>(list: Option<&[T]>) -> *const T {
    list.filter(|list| !list.is_empty()).map_or(std::ptr::null(), <[T]>::as_ptr)
}
