//! Listing the GPUs.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use siskin_llm::Gpu;

use crate::error::{c_string, create, free, siskin_error};
use crate::model_options::{builder, siskin_model_options};

/// The devices that Vulkan offers, best first. An index past the last gives 0 or "".
pub struct siskin_gpus(Vec<Entry>);

struct Entry {
    gpu: Gpu,
    device: CString,
    name: CString,
    driver: CString,
}

fn entry(gpus: Option<&siskin_gpus>, index: usize) -> Option<&Entry> {
    gpus?.0.get(index)
}

/// Lists the GPUs, of which there are none without Vulkan. Of the options, which may be NULL, only
/// the device cache matters: if it shows that listing them has crashed before, this is an error.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_new(
    options: Option<&siskin_model_options>,
    out: Option<&mut MaybeUninit<*mut siskin_gpus>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        let entries = builder(options).gpus()?.into_iter().map(|gpu| Entry {
            device: c_string(&gpu.device().to_string()),
            name: c_string(gpu.name()),
            driver: c_string(gpu.driver()),
            gpu,
        });
        Ok(siskin_gpus(entries.collect()))
    })
}

/// The number of GPUs.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_count(gpus: Option<&siskin_gpus>) -> usize {
    gpus.map_or(0, |gpus| gpus.0.len())
}

/// What siskin_model_options_set_device calls it, such as "vulkan:0". It lasts as long as the list.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_device(gpus: Option<&siskin_gpus>, index: usize) -> *const c_char {
    entry(gpus, index).map_or(c"", |entry| &entry.device).as_ptr()
}

/// Its maker's name for it. It lasts as long as the list.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_name(gpus: Option<&siskin_gpus>, index: usize) -> *const c_char {
    entry(gpus, index).map_or(c"", |entry| &entry.name).as_ptr()
}

/// The name and version of its driver. It lasts as long as the list.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_driver(gpus: Option<&siskin_gpus>, index: usize) -> *const c_char {
    entry(gpus, index).map_or(c"", |entry| &entry.driver).as_ptr()
}

/// How many bytes of memory a model may use on it.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_memory_bytes(gpus: Option<&siskin_gpus>, index: usize) -> u64 {
    entry(gpus, index).map_or(0, |entry| entry.gpu.memory_bytes())
}

/// Whether it is a program that imitates a GPU on the CPU.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_is_software(gpus: Option<&siskin_gpus>, index: usize) -> bool {
    entry(gpus, index).is_some_and(|entry| entry.gpu.is_software())
}

/// Whether it and the CPU use the same memory, as on a phone.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_shares_memory(gpus: Option<&siskin_gpus>, index: usize) -> bool {
    entry(gpus, index).is_some_and(|entry| entry.gpu.shares_memory())
}

/// Frees a list.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gpus_free(gpus: Option<Box<siskin_gpus>>) {
    free(gpus);
}
