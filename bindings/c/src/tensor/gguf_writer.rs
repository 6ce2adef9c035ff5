//! Writing GGUF files.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::path::Path;

use siskin_ggml::{GgufWriter, TensorType, Value};

use super::gguf::{gguf_of, siskin_gguf};
use super::metadata::{SISKIN_VALUE_BOOL, with_type};
use super::tensor_type::read_type;
use crate::arguments::{read_array, read_name, read_path, read_text, read_texts};
use crate::error::{
    Result, SISKIN_ERROR_CANCELLED, SISKIN_ERROR_OUT_OF_MEMORY, create, free, guard, required,
    siskin_error,
};

/// Fills `bytes` with the `length` bytes of the tensor that was added as number `index`, from 0.
/// To stop the saving, it returns false.
pub type siskin_tensor_callback = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        index: usize,
        bytes: *mut c_void,
        length: usize,
    ) -> bool,
>;

/// A GGUF file that is being described.
#[derive(Default)]
pub struct siskin_gguf_writer {
    writer: GgufWriter,
    tensors: Vec<Contents>,
}

enum Contents {
    Given(Vec<u8>),
    /// So many bytes, which the callback will give.
    Later(usize),
}

impl siskin_gguf_writer {
    /// Writes beside `path`, and gives the file that name once it is whole.
    fn save(&self, path: &Path, mut ask: impl FnMut(usize, &mut [u8]) -> Result<()>) -> Result<()> {
        if path.metadata().is_ok_and(|old| !old.is_file()) {
            return Err(siskin_error::invalid("only a regular file may be replaced"));
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.suffix(".part").tempfile_in(path.with_file_name(""))?;
        let mut data = self.writer.start(file.as_file_mut())?;
        for (index, contents) in self.tensors.iter().enumerate() {
            match contents {
                Contents::Given(bytes) => data.write(bytes)?,
                &Contents::Later(length) => {
                    let mut bytes = reserve(length)?;
                    bytes.resize(length, 0);
                    ask(index, &mut bytes)?;
                    data.write(&bytes)?;
                }
            }
        }
        data.finish()?;
        file.as_file().sync_all()?;
        file.persist(path).map_err(|failure| failure.error)?;
        Ok(())
    }
}

fn reserve(length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length).map_err(|_| {
        siskin_error::new(
            SISKIN_ERROR_OUT_OF_MEMORY,
            format!("there is no memory for {length} bytes"),
        )
    })?;
    Ok(bytes)
}

fn byte_length(shape: &[usize], tensor_type: TensorType) -> Option<usize> {
    let (&columns, outer) = shape.split_last().unwrap_or((&1, &[]));
    outer.iter().try_fold(tensor_type.row_bytes(columns)?, |bytes, &size| bytes.checked_mul(size))
}

/// # Safety
///
/// `T` is what `value_type` stands for, and `start` is NULL or points to `count` values of its size.
unsafe fn read_values<'a, T>(
    value_type: u32,
    start: *const c_void,
    count: usize,
    name: &str,
) -> Result<&'a [T]> {
    if value_type == SISKIN_VALUE_BOOL {
        // SAFETY: the caller's promise.
        let bytes: &[u8] = unsafe { read_array(start.cast(), count, name) }?;
        if let Some(odd) = bytes.iter().find(|&&byte| byte > 1) {
            return Err(siskin_error::invalid(format!("{name}: a Boolean is 0 or 1, not {odd}")));
        }
    }
    // SAFETY: the caller's promise, and any bits make a number.
    unsafe { read_array(start.cast(), count, name) }
}

/// # Safety
///
/// `key` is NULL, or ends in NUL.
unsafe fn set(
    writer: Option<&mut siskin_gguf_writer>,
    key: *const c_char,
    value: impl FnOnce() -> Result<Value>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: the caller's promise.
        required(writer, "writer")?.writer.set(unsafe { read_name(key, "key") }?, value()?);
        Ok(())
    })
}

/// Makes a file with no keys and no tensors.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_writer_new(
    out: Option<&mut MaybeUninit<*mut siskin_gguf_writer>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_gguf_writer::default()))
}

/// Adds a key, or replaces its value, with a number or a Boolean of one of the SISKIN_VALUE types.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_writer_set(
    writer: Option<&mut siskin_gguf_writer>,
    key: *const c_char,
    value_type: u32,
    value: *const c_void,
) -> Option<Box<siskin_error>> {
    // SAFETY: the value has that type.
    let value = || unsafe {
        with_type!(value_type, T => Ok(read_values::<T>(value_type, value, 1, "value")?[0].into()))
    };
    // SAFETY: a name ends in NUL.
    unsafe { set(writer, key, value) }
}

/// The same with an array of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_writer_set_array(
    writer: Option<&mut siskin_gguf_writer>,
    key: *const c_char,
    value_type: u32,
    values: *const c_void,
    count: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: there are that many values of that type.
    let value = || unsafe {
        with_type!(value_type, T => Ok(read_values::<T>(value_type, values, count, "values")?.into()))
    };
    // SAFETY: a name ends in NUL.
    unsafe { set(writer, key, value) }
}

/// The same with a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_writer_set_string(
    writer: Option<&mut siskin_gguf_writer>,
    key: *const c_char,
    text: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL, and the text has that length.
    unsafe { set(writer, key, || Ok(read_text(text, length, "text")?.into())) }
}

/// The same with an array of strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_writer_set_strings(
    writer: Option<&mut siskin_gguf_writer>,
    key: *const c_char,
    texts: *const *const c_char,
    lengths: *const usize,
    count: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL, and there are that many texts.
    unsafe { set(writer, key, || Ok(read_texts(texts, lengths, count, "texts")?.into())) }
}

/// Sets every key that a file has, but for those that start with "split.", which would make the new
/// file a shard.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_writer_copy_metadata(
    writer: Option<&mut siskin_gguf_writer>,
    file: Option<&siskin_gguf>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let writer = &mut required(writer, "writer")?.writer;
        for (key, value) in gguf_of(file)?.metadata().filter(|(key, _)| !key.starts_with("split."))
        {
            writer.set(key, value.clone());
        }
        Ok(())
    })
}

/// Removes a key, if it is there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_writer_remove(
    writer: Option<&mut siskin_gguf_writer>,
    key: *const c_char,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: a name ends in NUL.
        required(writer, "writer")?.writer.remove(unsafe { read_name(key, "key") }?);
        Ok(())
    })
}

/// Adds the next tensor, and copies its `length` bytes. If `bytes` is NULL and `length` is 0,
/// saving asks its callback for them, so that only one tensor is in memory at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_writer_add_tensor(
    writer: Option<&mut siskin_gguf_writer>,
    name: *const c_char,
    shape: *const usize,
    rank: usize,
    tensor_type: u32,
    bytes: *const c_void,
    length: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let (writer, tensor_type) = (required(writer, "writer")?, read_type(tensor_type)?);
        // SAFETY: a name ends in NUL, and there are that many sizes.
        let (name, shape) =
            unsafe { (read_name(name, "name")?, read_array(shape, rank, "shape")?) };
        let refusal = |cause: &str| siskin_error::invalid(format!("tensor {name}: {cause}"));
        let needed = byte_length(shape, tensor_type)
            .ok_or_else(|| refusal("its rows are not whole blocks, or it is too large"))?;
        let contents = if bytes.is_null() && length == 0 && needed > 0 {
            Contents::Later(needed)
        } else if length == needed {
            let mut copy = reserve(length)?;
            // SAFETY: there are that many bytes.
            copy.extend_from_slice(unsafe { read_array(bytes.cast(), length, "bytes") }?);
            Contents::Given(copy)
        } else {
            return Err(refusal(&format!("it takes {needed} bytes, not {length}")));
        };
        writer.writer.add_tensor(name, shape, tensor_type)?;
        writer.tensors.push(contents);
        Ok(())
    })
}

/// Writes the file, which appears whole or not at all, and replaces any other of that name. The
/// callback may be NULL if every tensor was added with its bytes, and may not use the writer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_writer_save(
    writer: Option<&siskin_gguf_writer>,
    path: *const c_char,
    callback: siskin_tensor_callback,
    user_data: *mut c_void,
) -> Option<Box<siskin_error>> {
    let ask = |index, bytes: &mut [u8]| {
        let callback = required(callback, "callback")?;
        // SAFETY: the caller keeps the callback and its data usable during the call.
        match unsafe { callback(user_data, index, bytes.as_mut_ptr().cast(), bytes.len()) } {
            true => Ok(()),
            false => {
                Err(siskin_error::new(SISKIN_ERROR_CANCELLED, "the callback stopped the saving"))
            }
        }
    };
    guard(|| {
        // SAFETY: a path ends in NUL.
        let path = unsafe { read_path(path, "path") }?;
        required(writer, "writer")?.save(path, ask).map_err(|error| error.about(path.display()))
    })
}

/// Frees a writer.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_gguf_writer_free(writer: Option<Box<siskin_gguf_writer>>) {
    free(writer);
}
