//! Loading a model.

use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;

use siskin_llm::{Device, Model};

use crate::arguments::{read_descriptor, read_path};
use crate::error::{c_string, create, free, or_default, siskin_error};
use crate::model_options::{builder, siskin_model_options};

/// A language model: its weights, its tokenizer and its chat template.
pub struct siskin_model {
    pub(crate) model: Model,
    kernels: CString,
    /// The device that it started on.
    device: CString,
}

impl siskin_model {
    fn new(model: Model) -> Self {
        let device = c_string(&model.device().to_string());
        Self { kernels: c_string(model.kernels()), device, model }
    }
}

/// Loads a GGUF file, or any shard of a split one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_open(
    path: *const c_char,
    options: Option<&siskin_model_options>,
    out: Option<&mut MaybeUninit<*mut siskin_model>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: a path ends in NUL.
        let path = unsafe { read_path(path, "path") }?;
        Ok(siskin_model::new(builder(options).open(path)?))
    })
}

/// Loads the model that takes up `length` bytes at `offset` in an open file, or the rest of the file
/// if `length` is 0. The descriptor stays the caller's, who may close it at once. Not on Windows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_open_fd(
    fd: c_int,
    offset: u64,
    length: u64,
    options: Option<&siskin_model_options>,
    out: Option<&mut MaybeUninit<*mut siskin_model>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: the caller keeps the descriptor open during the call.
        let (file, length) = unsafe { read_descriptor(fd, offset, length) }?;
        Ok(siskin_model::new(builder(options).open_file(file, offset, length)?))
    })
}

/// The most tokens that a session may hold.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_context_size(model: Option<&siskin_model>) -> usize {
    model.map_or(0, |handle| handle.model.context_size())
}

/// The context size, or fewer tokens if the KV cache of so many would not fit its budget.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_token_limit(model: Option<&siskin_model>) -> usize {
    model.map_or(0, |handle| handle.model.token_limit())
}

/// The length of a row of logits.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_vocabulary_size(model: Option<&siskin_model>) -> usize {
    model.map_or(0, |handle| handle.model.vocabulary_size())
}

/// Whether it was loaded with a projector, and so reads pictures.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_reads_pictures(model: Option<&siskin_model>) -> bool {
    model.is_some_and(|handle| handle.model.reads_pictures())
}

/// The number of LoRA adapters that it was loaded with.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_adapter_count(model: Option<&siskin_model>) -> usize {
    model.map_or(0, |handle| handle.model.adapters().len())
}

/// The number of threads that share a pass.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_threads(model: Option<&siskin_model>) -> usize {
    model.map_or(0, |handle| handle.model.threads())
}

/// The name of the tier of kernels in use. It lasts as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_kernels(model: Option<&siskin_model>) -> *const c_char {
    model.map_or(c"", |handle| &handle.kernels).as_ptr()
}

/// Where it runs now, such as "vulkan:0". That becomes "cpu" if the GPU fails. The text lasts as
/// long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_device(model: Option<&siskin_model>) -> *const c_char {
    match model {
        None => c"".as_ptr(),
        Some(handle) if handle.model.device() == Device::Cpu => c"cpu".as_ptr(),
        Some(handle) => handle.device.as_ptr(),
    }
}

/// How many of its layers are on the GPU now.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_gpu_layers(model: Option<&siskin_model>) -> usize {
    model.map_or(0, |handle| handle.model.gpu_layers())
}

/// The fewest tokens for which a pass uses the GPU, or 0 if none does. It is above 1 where "auto"
/// found the GPU faster only at prefill.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_min_gpu_tokens(model: Option<&siskin_model>) -> usize {
    model.map_or(0, |handle| handle.model.min_gpu_tokens().unwrap_or(0))
}

/// Gives all idle memory back to the system, and says about how many bytes that was. Sessions keep
/// what they hold. Any thread may call it, and it waits for a running pass to end.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_release_memory(model: Option<&siskin_model>) -> u64 {
    or_default(model, |handle| handle.model.release_memory())
}

/// Frees the handle. The weights go with the last of the model's sessions.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_free(model: Option<Box<siskin_model>>) {
    free(model);
}
