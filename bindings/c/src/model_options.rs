//! Settings to load a model with.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use siskin_llm::{DeviceChoice, ModelBuilder};

use crate::arguments::{UserData, read_name, read_path, read_text, update};
use crate::cancel::siskin_cancel;
use crate::error::{Result, create, free, required, siskin_error};
use crate::model::siskin_model;

/// Hears how many bytes are done, of how many.
pub type siskin_progress_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, done: u64, total: u64)>;

/// Settings to load a model with.
#[derive(Default)]
pub struct siskin_model_options(ModelBuilder);

pub(crate) fn builder(options: Option<&siskin_model_options>) -> ModelBuilder {
    options.map(|options| options.0.clone()).unwrap_or_default()
}

/// Changes the options, unless `change` fails.
pub(crate) fn set(
    options: Option<&mut siskin_model_options>,
    change: impl FnOnce(ModelBuilder) -> Result<ModelBuilder>,
) -> Option<Box<siskin_error>> {
    update(options.map(|options| &mut options.0), "options", change)
}

/// Makes options that hold the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_new(
    out: Option<&mut MaybeUninit<*mut siskin_model_options>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_model_options::default()))
}

/// The number of threads. The default is the fast cores that this process may use.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_threads(
    options: Option<&mut siskin_model_options>,
    threads: usize,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.threads(threads)))
}

/// The most tokens that a session may hold. The default is the trained length. Memory follows the
/// tokens in use, not this limit.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_context_size(
    options: Option<&mut siskin_model_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.context_size(tokens)))
}

/// The most tokens that one pass reads. The default is 512.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_batch_size(
    options: Option<&mut siskin_model_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.batch_size(tokens)))
}

/// Pins a tier of kernels, such as "neon". The default is the fastest that the CPU has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_kernels(
    options: Option<&mut siskin_model_options>,
    name: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL.
    set(options, |builder| Ok(builder.kernels(unsafe { read_name(name, "name") }?)))
}

/// Where to run: "cpu", which is the default, "vulkan", "vulkan:N", or "auto" for a GPU that has been
/// measured as right and faster. If a GPU fails, the CPU takes over with a warning.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_device(
    options: Option<&mut siskin_model_options>,
    name: *const c_char,
) -> Option<Box<siskin_error>> {
    set(options, |builder| {
        // SAFETY: a name ends in NUL.
        Ok(builder.device(unsafe { read_name(name, "name") }?.parse::<DeviceChoice>()?))
    })
}

/// Puts only the last so many layers on the GPU. The default, and any number above the model's, is
/// as many as fit.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_gpu_layers(
    options: Option<&mut siskin_model_options>,
    layers: usize,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.gpu_layers(layers)))
}

/// A folder for what is learnt of each GPU, such as that its driver crashed. The default is in the
/// user's cache. Where there is no such folder, "auto" stays on the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_device_cache(
    options: Option<&mut siskin_model_options>,
    folder: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: a path ends in NUL.
    set(options, |builder| Ok(builder.device_cache(unsafe { read_path(folder, "folder") }?)))
}

/// Keeps the threads on some cores, given in hexadecimal: "0xf0" is cores 4 to 7.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_cpu_mask(
    options: Option<&mut siskin_model_options>,
    mask: *const c_char,
) -> Option<Box<siskin_error>> {
    set(options, |builder| {
        // SAFETY: a name ends in NUL.
        Ok(builder.cpu_mask(unsafe { read_name(mask, "mask") }?.parse()?))
    })
}

/// Runs on the threads, the kernels and the device of a model that is loaded, as suits its draft
/// model.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_share_threads(
    options: Option<&mut siskin_model_options>,
    model: Option<&siskin_model>,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.context(required(model, "model")?.model.context().clone())))
}

/// Leaves the experts of a mixture of experts in the file, and holds at most this many bytes of
/// them. By default, only a model that would not fit in memory does so.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_expert_memory(
    options: Option<&mut siskin_model_options>,
    bytes: u64,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.expert_memory(bytes)))
}

/// Holds IQ1, IQ2 and IQ3 weights as 4-bit codes. They then take 4.3 to 4.6 bits each, and decode is
/// much faster. By default they stay as small as their file.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_expand_codebooks(
    options: Option<&mut siskin_model_options>,
    expand: bool,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.expand_codebooks(expand)))
}

/// Also loads the model's own head for multi-token prediction, if its file has one, so that a
/// siskin_draft guesses with it.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_draft_head(
    options: Option<&mut siskin_model_options>,
    load: bool,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.draft_head(load)))
}

/// Adds a LoRA adapter, from a GGUF file or a PEFT folder. At a scale of 1 it applies as it was
/// trained, and at 0 not at all. Each session or answer may choose another scale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_add_adapter(
    options: Option<&mut siskin_model_options>,
    path: *const c_char,
    scale: f32,
) -> Option<Box<siskin_error>> {
    // SAFETY: a path ends in NUL.
    set(options, |builder| Ok(builder.adapter(unsafe { read_path(path, "path") }?, scale)))
}

/// Lets the model read pictures, with the vision tower in this mmproj file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_projector(
    options: Option<&mut siskin_model_options>,
    path: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: a path ends in NUL.
    set(options, |builder| Ok(builder.projector(unsafe { read_path(path, "path") }?)))
}

/// The most tokens that a picture may take. Fewer are faster, and show less. The default is as the
/// model's own processor has it.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_picture_tokens(
    options: Option<&mut siskin_model_options>,
    tokens: usize,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.picture_tokens(tokens)))
}

/// A Jinja template to use in place of the file's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_chat_template(
    options: Option<&mut siskin_model_options>,
    text: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: the text has that length.
    set(options, |builder| Ok(builder.chat_template(unsafe { read_text(text, length, "text") }?)))
}

/// A folder in which to keep the packed weights. Later loads map them from there and pack nothing,
/// and they count as a file's pages. Trouble with the cache is a warning, never an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_packed_cache(
    options: Option<&mut siskin_model_options>,
    folder: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: a path ends in NUL.
    set(options, |builder| Ok(builder.packed_cache(unsafe { read_path(folder, "folder") }?)))
}

/// Reports on loading. Only the thread that opens the model calls it, before that call returns.
/// It may not run a model whose context this one shares.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_progress(
    options: Option<&mut siskin_model_options>,
    callback: siskin_progress_callback,
    user_data: *mut c_void,
) -> Option<Box<siskin_error>> {
    set(options, |builder| {
        let (callback, user_data) = (required(callback, "callback")?, UserData::new(user_data));
        Ok(builder.on_progress(move |progress| {
            // SAFETY: the caller keeps the callback and its data usable while a model loads.
            unsafe { callback(user_data.get(), progress.done(), progress.total()) }
        }))
    })
}

/// A flag that makes loading fail with SISKIN_ERROR_CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_cancel(
    options: Option<&mut siskin_model_options>,
    cancel: Option<&siskin_cancel>,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.cancel(&required(cancel, "cancel")?.0)))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_free(options: Option<Box<siskin_model_options>>) {
    free(options);
}
