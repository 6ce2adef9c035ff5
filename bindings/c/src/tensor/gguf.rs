//! Opening GGUF files, and their lists of keys and tensors.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::slice;

use siskin_ggml::{Gguf, TensorInfo};

use crate::arguments::{read_array, read_gguf, read_name, read_path};
use crate::error::{Result, c_string, create, free, guard, required, siskin_error};
use crate::results::{fill, start_of};

/// An open GGUF file, or all the shards of a split one. Whatever it gives out lasts as long as it.
pub struct siskin_gguf {
    gguf: Gguf,
    keys: Vec<CString>,
    tensors: Vec<siskin_tensor_info>,
    indices: HashMap<String, usize>,
}

/// A tensor in a GGUF file, whose bytes are read on demand.
pub struct siskin_tensor_info {
    info: TensorInfo,
    name: CString,
}

impl From<Gguf> for siskin_gguf {
    fn from(gguf: Gguf) -> Self {
        let handle = |info: &TensorInfo| siskin_tensor_info {
            info: info.clone(),
            name: c_string(info.name()),
        };
        Self {
            keys: gguf.metadata().map(|(key, _)| c_string(key)).collect(),
            tensors: gguf.tensors().iter().map(handle).collect(),
            indices: gguf.tensors().iter().map(|info| info.name().into()).zip(0..).collect(),
            gguf,
        }
    }
}

pub(super) fn gguf_of(file: Option<&siskin_gguf>) -> Result<&Gguf> {
    Ok(&required(file, "file")?.gguf)
}

/// Reads and checks the metadata and the list of tensors. Any shard of a split file opens all of
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_open(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut siskin_gguf>>,
) -> Option<Box<siskin_error>> {
    // SAFETY: a path ends in NUL.
    create(out, || Ok(Gguf::open(unsafe { read_path(path, "path") }?)?.into()))
}

/// The same from a part of an open file, as for siskin_model_open_fd.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_open_fd(
    fd: c_int,
    offset: u64,
    length: u64,
    out: Option<&mut MaybeUninit<*mut siskin_gguf>>,
) -> Option<Box<siskin_error>> {
    // SAFETY: the caller keeps the descriptor open during the call.
    create(out, || Ok(unsafe { read_gguf(fd, offset, length) }?.into()))
}

/// The version of the format.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_version(file: Option<&siskin_gguf>) -> u32 {
    file.map_or(0, |file| file.gguf.version())
}

/// The number of keys.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_key_count(file: Option<&siskin_gguf>) -> usize {
    file.map_or(0, |file| file.keys.len())
}

/// A key, in the file's order.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_key_at(file: Option<&siskin_gguf>, index: usize) -> *const c_char {
    file.and_then(|file| file.keys.get(index)).map_or(c"", |key| key).as_ptr()
}

/// The number of tensors.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_tensor_count(file: Option<&siskin_gguf>) -> usize {
    file.map_or(0, |file| file.tensors.len())
}

/// A tensor, in the file's order.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_tensor_at(
    file: Option<&siskin_gguf>,
    index: usize,
) -> Option<&siskin_tensor_info> {
    file?.tensors.get(index)
}

/// The tensor that has a name, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_tensor(
    file: Option<&siskin_gguf>,
    name: *const c_char,
) -> Option<&siskin_tensor_info> {
    // SAFETY: a name ends in NUL.
    let (file, name) = (file?, unsafe { read_name(name, "name") }.ok()?);
    file.tensors.get(*file.indices.get(name)?)
}

/// Frees the handle. Tensors that were loaded from it stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_free(file: Option<Box<siskin_gguf>>) {
    free(file);
}

/// Its name, such as "blk.0.ffn_up.weight".
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_info_name(info: Option<&siskin_tensor_info>) -> *const c_char {
    info.map_or(c"", |handle| &handle.name).as_ptr()
}

/// The number of its axes.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_info_rank(info: Option<&siskin_tensor_info>) -> usize {
    info.map_or(0, |handle| handle.info.shape().len())
}

/// Their sizes, outermost first: the reverse of their order in the file.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_info_shape(info: Option<&siskin_tensor_info>) -> *const usize {
    start_of(info.map(|handle| handle.info.shape()))
}

/// Their product.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_info_value_count(info: Option<&siskin_tensor_info>) -> u64 {
    info.map_or(0, |handle| handle.info.value_count())
}

/// Its size in the file, or 0 if its type is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_info_byte_length(info: Option<&siskin_tensor_info>) -> u64 {
    info.and_then(|handle| handle.info.byte_len()).unwrap_or(0)
}

/// Gives one of the SISKIN_TYPE values, or an error that names a type which this version cannot
/// read.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_info_type(
    info: Option<&siskin_tensor_info>,
    out: Option<&mut MaybeUninit<u32>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        required(out, "out")?.write(required(info, "info")?.info.tensor_type()?.id());
        Ok(())
    })
}

/// Reads `length` of its bytes, from `offset` on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_tensor_info_read_at(
    info: Option<&siskin_tensor_info>,
    offset: u64,
    bytes: *mut c_void,
    length: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let (info, start) = (&required(info, "info")?.info, bytes.cast::<MaybeUninit<u8>>());
        // SAFETY: the buffer has that length.
        if unsafe { read_array(start, length, "bytes") }?.is_empty() {
            return Ok(());
        }
        // SAFETY: it has passed the checks above, and is given values before it is read as bytes.
        let buffer = unsafe {
            start.write_bytes(0, length);
            slice::from_raw_parts_mut(start.cast(), length)
        };
        Ok(info.read_at(offset, buffer)?)
    })
}

/// Reads and decodes all of it. `capacity` counts floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_tensor_info_to_f32(
    info: Option<&siskin_tensor_info>,
    values: *mut f32,
    capacity: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: the buffer has that capacity.
    guard(|| unsafe { fill(&required(info, "info")?.info.to_f32()?, values, capacity) })
}
