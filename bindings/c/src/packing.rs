//! From a GGUF file to a packed model, and back.

use std::ffi::{c_char, c_void};

use siskin_llm::Gguf;
use siskin_llm::files::{self, FileOptions};

use crate::arguments::{UserData, read_path};
use crate::cancel::siskin_cancel;
use crate::error::{Result, guard, siskin_error};
use crate::model_options::siskin_progress_callback;

/// Writes a packed model, which serves instead of both a GGUF file and its packed cache, and opens
/// wherever a GGUF file does. It is checked to give that file back, and appears whole or not at
/// all. `progress` and `cancel` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_pack(
    input: *const c_char,
    output: *const c_char,
    progress: siskin_progress_callback,
    user_data: *mut c_void,
    cancel: Option<&siskin_cancel>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: a path ends in NUL.
        let (input, output) = unsafe { (open(input)?, read_path(output, "output")?) };
        Ok(files::pack(&input, output, &options(progress, user_data, cancel))?)
    })
}

/// Writes the GGUF file that a packed model was made from, byte for byte.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_unpack(
    input: *const c_char,
    output: *const c_char,
    progress: siskin_progress_callback,
    user_data: *mut c_void,
    cancel: Option<&siskin_cancel>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: a path ends in NUL.
        let (input, output) = unsafe { (open(input)?, read_path(output, "output")?) };
        Ok(files::unpack(&input, output, &options(progress, user_data, cancel))?)
    })
}

/// # Safety
///
/// The path is NULL, or ends in NUL.
unsafe fn open(path: *const c_char) -> Result<Gguf> {
    // SAFETY: the caller's promise.
    let path = unsafe { read_path(path, "input") }?;
    Ok(Gguf::open(path).map_err(siskin_llm::Error::from)?)
}

fn options(
    progress: siskin_progress_callback,
    user_data: *mut c_void,
    cancel: Option<&siskin_cancel>,
) -> FileOptions {
    let options = cancel.iter().fold(FileOptions::new(), |options, flag| options.cancel(&flag.0));
    let (Some(callback), user_data) = (progress, UserData::new(user_data)) else { return options };
    options.on_progress(move |progress| {
        // SAFETY: the caller keeps the callback and its data usable during the call.
        unsafe { callback(user_data.get(), progress.done(), progress.total()) }
    })
}
