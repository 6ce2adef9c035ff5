//! Opening a model's file, by its path or by a descriptor.

use jni::JNIEnv;
use jni::objects::JByteArray;
use siskin_llm::Gguf;

use crate::boundary::{Result, read_text};

pub fn open_path(env: &JNIEnv, path: &JByteArray) -> Result<Gguf> {
    Ok(Gguf::open(read_text(env, path)?).map_err(siskin_llm::Error::from)?)
}

/// A negative length stands for the rest of the file.
///
/// # Safety
///
/// The descriptor is negative, or stays open during the call.
#[cfg(unix)]
pub unsafe fn open_descriptor(descriptor: i32, offset: i64, length: i64) -> Result<Gguf> {
    use std::fs::File;
    use std::os::fd::BorrowedFd;

    let (0.., Ok(offset)) = (descriptor, u64::try_from(offset)) else {
        let message = "the descriptor is closed, or its offset is negative";
        return Err(crate::boundary::Failure::new(siskin_llm::ErrorKind::InvalidInput, message));
    };
    // SAFETY: the caller's promise.
    let file = File::from(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?);
    let length = length.try_into().unwrap_or(file.metadata()?.len().saturating_sub(offset));
    Ok(Gguf::from_file(file, offset, length).map_err(siskin_llm::Error::from)?)
}
