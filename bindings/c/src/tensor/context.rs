//! Threads, kernels and devices.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use siskin_ggml::{Context, ContextBuilder};

use crate::arguments::{read_name, read_path, update};
use crate::error::{Result, c_string, create, free, required, siskin_error};

/// The threads, the kernels and the GPU, if any, that tensors are loaded and plans are run with. It
/// runs one pass or load at a time, and callers wait in order of arrival.
pub struct siskin_context {
    pub(super) context: Context,
    kernels: CString,
    device: CString,
}

/// Settings to make a context with.
pub struct siskin_context_options(ContextBuilder);

impl From<Context> for siskin_context {
    fn from(context: Context) -> Self {
        let device = c_string(&context.device().to_string());
        Self { kernels: c_string(context.kernels()), device, context }
    }
}

pub(super) fn context_of(context: Option<&siskin_context>) -> Result<&Context> {
    Ok(&required(context, "context")?.context)
}

fn set(
    options: Option<&mut siskin_context_options>,
    change: impl FnOnce(ContextBuilder) -> Result<ContextBuilder>,
) -> Option<Box<siskin_error>> {
    update(options.map(|options| &mut options.0), "options", change)
}

/// Starts the threads and opens the device. It is an error if the machine lacks the tier, the cores
/// or the device.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_new(
    options: Option<&siskin_context_options>,
    out: Option<&mut MaybeUninit<*mut siskin_context>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(options.map(|options| options.0.clone()).unwrap_or_default().build()?.into()))
}

/// Makes a context without the GPU, which shares this one's threads.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_cpu(
    context: Option<&siskin_context>,
    out: Option<&mut MaybeUninit<*mut siskin_context>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(context_of(context)?.cpu().into()))
}

/// The number of threads, the caller's included.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_threads(context: Option<&siskin_context>) -> usize {
    context.map_or(0, |handle| handle.context.threads())
}

/// The name of the tier of kernels in use. It lasts as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_kernels(context: Option<&siskin_context>) -> *const c_char {
    context.map_or(c"", |handle| &handle.kernels).as_ptr()
}

/// Where it runs, such as "cpu" or "vulkan:0". The text lasts as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_device(context: Option<&siskin_context>) -> *const c_char {
    context.map_or(c"", |handle| &handle.device).as_ptr()
}

/// Frees the handle. The threads go with the last of its graphs and plans.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_free(context: Option<Box<siskin_context>>) {
    free(context);
}

/// Makes options for the fastest kernels, on all the fast cores.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_options_new(
    out: Option<&mut MaybeUninit<*mut siskin_context_options>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_context_options(Context::builder())))
}

/// The number of threads, the caller's included. It never changes a result.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_options_set_threads(
    options: Option<&mut siskin_context_options>,
    threads: usize,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.threads(threads)))
}

/// Pins a tier of kernels, such as "neon".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_options_set_kernels(
    options: Option<&mut siskin_context_options>,
    name: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: it ends in NUL.
    set(options, |builder| Ok(builder.kernels(unsafe { read_name(name, "name") }?)))
}

/// Keeps the threads on some cores, given in hexadecimal: "0xf0" is cores 4 to 7.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_options_set_cpu_mask(
    options: Option<&mut siskin_context_options>,
    mask: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: it ends in NUL.
    set(options, |builder| Ok(builder.cpu_mask(unsafe { read_name(mask, "mask") }?.parse()?)))
}

/// Where tensors are kept and plans are run: "cpu", "vulkan" or "vulkan:N". siskin_gpus_new lists
/// the GPUs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_options_set_device(
    options: Option<&mut siskin_context_options>,
    name: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: it ends in NUL.
    set(options, |builder| Ok(builder.device(unsafe { read_name(name, "name") }?.parse()?)))
}

/// Leaves each pass of fewer tokens to the CPU. It needs a GPU that shares memory with it.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_options_set_min_gpu_tokens(
    options: Option<&mut siskin_context_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.min_gpu_tokens(tokens)))
}

/// A folder for the GPU's compiled kernels, so that later plans start sooner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_options_set_pipeline_cache(
    options: Option<&mut siskin_context_options>,
    folder: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: it ends in NUL.
    set(options, |builder| Ok(builder.pipeline_cache(unsafe { read_path(folder, "folder") }?)))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_options_free(options: Option<Box<siskin_context_options>>) {
    free(options);
}
