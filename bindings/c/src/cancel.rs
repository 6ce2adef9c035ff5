//! Stopping work from another thread.

use std::mem::MaybeUninit;

use siskin_llm::Cancel;

use crate::error::{create, free, siskin_error};

/// A flag that stops a load, a pass or an answer, even in the middle of a long prompt.
pub struct siskin_cancel(pub(crate) Cancel);

/// Makes a flag that is not raised.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_cancel_new(
    out: Option<&mut MaybeUninit<*mut siskin_cancel>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_cancel(Cancel::new())))
}

/// Raises the flag. Any thread may call this, and so may a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_cancel_raise(cancel: Option<&siskin_cancel>) {
    if let Some(cancel) = cancel {
        cancel.0.cancel();
    }
}

/// Lowers the flag, so that it can be used again.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_cancel_reset(cancel: Option<&siskin_cancel>) {
    if let Some(cancel) = cancel {
        cancel.0.reset();
    }
}

/// Frees a flag.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_cancel_free(cancel: Option<Box<siskin_cancel>>) {
    free(cancel);
}
