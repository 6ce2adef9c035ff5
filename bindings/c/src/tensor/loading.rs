//! Loading tensors from GGUF files.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use siskin_ggml::{LoadOptions, Tensor};

use super::context::{context_of, siskin_context};
use super::gguf::{gguf_of, siskin_gguf};
use super::weights::siskin_tensor;
use crate::arguments::{UserData, read_array, read_name, read_path, read_texts, update};
use crate::cancel::siskin_cancel;
use crate::error::{Result, create, free, guard, required, siskin_error};
use crate::model_options::siskin_progress_callback;
use crate::results::fill;

/// Settings for siskin_context_load_all.
pub struct siskin_load_options {
    general: LoadOptions,
    /// `LoadOptions` cannot take this back.
    on_cpu: bool,
}

impl siskin_load_options {
    fn combined(&self) -> LoadOptions {
        if self.on_cpu { self.general.clone().on_cpu() } else { self.general.clone() }
    }
}

fn set(
    options: Option<&mut siskin_load_options>,
    change: impl FnOnce(LoadOptions) -> Result<LoadOptions>,
) -> Option<Box<siskin_error>> {
    update(options.map(|options| &mut options.general), "options", change)
}

/// Runs the body of a call that makes a tensor for each name.
///
/// # Safety
///
/// `names` is NULL or has `count` names, and `out` is NULL or has room for as many handles.
unsafe fn create_all(
    names: *const *const c_char,
    count: usize,
    out: *mut *mut siskin_tensor,
    load: impl FnOnce(&[&str]) -> Result<Vec<Tensor>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: the caller's promise. This refuses a count that no array could have.
        unsafe { read_array(out.cast::<MaybeUninit<*mut siskin_tensor>>(), count, "out") }?;
        // SAFETY: the caller's promise.
        let write = |handles: &[_]| unsafe { fill(handles, out, count) };
        write(&vec![ptr::null_mut(); count])?;
        // SAFETY: the caller's promise.
        let tensors = load(&unsafe { read_texts(names, ptr::null(), count, "names") }?)?;
        let handle = |tensor| Box::into_raw(Box::new(siskin_tensor(tensor)));
        write(&Vec::from_iter(tensors.into_iter().map(handle)))
    })
}

/// Reads and packs one tensor of a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_load(
    context: Option<&siskin_context>,
    file: Option<&siskin_gguf>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<*mut siskin_tensor>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: a name ends in NUL.
        let name = unsafe { read_name(name, "name") }?;
        Ok(siskin_tensor(context_of(context)?.load(gguf_of(file)?, name)?))
    })
}

/// Loads `count` tensors into the array `out`, faster than one by one. They share their memory,
/// which goes with the last of them. The options may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_load_all(
    context: Option<&siskin_context>,
    file: Option<&siskin_gguf>,
    names: *const *const c_char,
    count: usize,
    options: Option<&siskin_load_options>,
    out: *mut *mut siskin_tensor,
) -> Option<Box<siskin_error>> {
    let options = options.map(siskin_load_options::combined).unwrap_or_default();
    let load =
        |names: &[&str]| Ok(context_of(context)?.load_with(gguf_of(file)?, names, &options)?);
    // SAFETY: both arrays have that length.
    unsafe { create_all(names, count, out, load) }
}

/// Makes a matrix that serves only for siskin_node_rows. It stays in the file, and so takes no
/// memory and no time to load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_load_table(
    context: Option<&siskin_context>,
    file: Option<&siskin_gguf>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<*mut siskin_tensor>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: a name ends in NUL.
        let name = unsafe { read_name(name, "name") }?;
        Ok(siskin_tensor(context_of(context)?.load_table(gguf_of(file)?, name)?))
    })
}

/// Makes stacks of experts for siskin_node_expert_linear that stay in the file. Each expert is
/// packed when a pass chooses it, and all are kept within `budget` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_load_experts(
    context: Option<&siskin_context>,
    file: Option<&siskin_gguf>,
    names: *const *const c_char,
    count: usize,
    budget: u64,
    out: *mut *mut siskin_tensor,
) -> Option<Box<siskin_error>> {
    let load =
        |names: &[&str]| Ok(context_of(context)?.load_experts(gguf_of(file)?, names, budget)?);
    // SAFETY: both arrays have that length.
    unsafe { create_all(names, count, out, load) }
}

/// Makes options that hold the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_load_options_new(
    out: Option<&mut MaybeUninit<*mut siskin_load_options>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_load_options { general: LoadOptions::new(), on_cpu: false }))
}

/// A flag that makes loading fail with SISKIN_ERROR_CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_load_options_set_cancel(
    options: Option<&mut siskin_load_options>,
    cancel: Option<&siskin_cancel>,
) -> Option<Box<siskin_error>> {
    set(options, |options| Ok(options.cancel(&required(cancel, "cancel")?.0)))
}

/// Reports on loading, on the calling thread. The callback may not use the context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_load_options_set_progress(
    options: Option<&mut siskin_load_options>,
    callback: siskin_progress_callback,
    user_data: *mut c_void,
) -> Option<Box<siskin_error>> {
    set(options, |options| {
        let (callback, user_data) = (required(callback, "callback")?, UserData::new(user_data));
        // SAFETY: the caller keeps the callback and its data usable while tensors load.
        Ok(options
            .on_progress(move |done, total| unsafe { callback(user_data.get(), done, total) }))
    })
}

/// A folder in which to keep the packed tensors, as for siskin_model_options_set_packed_cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_load_options_set_packed_cache(
    options: Option<&mut siskin_load_options>,
    folder: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: a path ends in NUL.
    set(options, |options| Ok(options.packed_cache(unsafe { read_path(folder, "folder") }?)))
}

/// Holds IQ1, IQ2 and IQ3 as 4-bit codes, as for siskin_model_options_set_expand_codebooks.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_load_options_set_expand_codebooks(
    options: Option<&mut siskin_load_options>,
    expand: bool,
) -> Option<Box<siskin_error>> {
    set(options, |options| Ok(options.expand_codebooks(expand)))
}

/// Keeps the tensors, and the operations that use them, on the CPU. This is how a network that is
/// too large for a GPU is split.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_load_options_set_on_cpu(
    options: Option<&mut siskin_load_options>,
    on_cpu: bool,
) -> Option<Box<siskin_error>> {
    guard(|| required(options, "options").map(|options| options.on_cpu = on_cpu))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_load_options_free(options: Option<Box<siskin_load_options>>) {
    free(options);
}
