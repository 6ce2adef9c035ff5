//! The values of a GGUF file's keys.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use siskin_ggml::{FromValue, Value};

use super::gguf::{gguf_of, siskin_gguf};
use crate::arguments::read_name;
use crate::error::{Result, guard, required, siskin_error};
use crate::results::{copy_out, copy_text, fill};

/// The types of metadata have their numbers in GGUF files.
pub const SISKIN_VALUE_U8: u32 = 0;
pub const SISKIN_VALUE_I8: u32 = 1;
pub const SISKIN_VALUE_U16: u32 = 2;
pub const SISKIN_VALUE_I16: u32 = 3;
pub const SISKIN_VALUE_U32: u32 = 4;
pub const SISKIN_VALUE_I32: u32 = 5;
pub const SISKIN_VALUE_F32: u32 = 6;
pub const SISKIN_VALUE_BOOL: u32 = 7;
pub const SISKIN_VALUE_STRING: u32 = 8;
pub const SISKIN_VALUE_U64: u32 = 10;
pub const SISKIN_VALUE_I64: u32 = 11;
pub const SISKIN_VALUE_F64: u32 = 12;

/// As [`Value::type_name`] has them.
const NAMES: [(u32, &str); 12] = [
    (SISKIN_VALUE_U8, "u8"),
    (SISKIN_VALUE_I8, "i8"),
    (SISKIN_VALUE_U16, "u16"),
    (SISKIN_VALUE_I16, "i16"),
    (SISKIN_VALUE_U32, "u32"),
    (SISKIN_VALUE_I32, "i32"),
    (SISKIN_VALUE_F32, "f32"),
    (SISKIN_VALUE_BOOL, "bool"),
    (SISKIN_VALUE_STRING, "string"),
    (SISKIN_VALUE_U64, "u64"),
    (SISKIN_VALUE_I64, "i64"),
    (SISKIN_VALUE_F64, "f64"),
];

/// Evaluates `$body` with `$T` as the number or Boolean that a SISKIN_VALUE stands for.
macro_rules! with_type {
    ($id:expr, $T:ident => $body:expr) => {
        with_type!($id, $T => $body; SISKIN_VALUE_U8 u8, SISKIN_VALUE_I8 i8, SISKIN_VALUE_U16 u16,
            SISKIN_VALUE_I16 i16, SISKIN_VALUE_U32 u32, SISKIN_VALUE_I32 i32, SISKIN_VALUE_U64 u64,
            SISKIN_VALUE_I64 i64, SISKIN_VALUE_F32 f32, SISKIN_VALUE_F64 f64, SISKIN_VALUE_BOOL bool)
    };
    ($id:expr, $T:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $id {
            $(super::metadata::$name => {
                type $T = $type;
                $body
            })*
            id => Err(siskin_error::invalid(format!("{id} is not the type of a number or a Boolean"))),
        }
    };
}
pub(super) use with_type;

/// # Safety
///
/// `key` is NULL, or ends in NUL.
unsafe fn get<'a, T: FromValue<'a>>(
    file: Option<&'a siskin_gguf>,
    key: *const c_char,
) -> Result<T> {
    // SAFETY: the caller's promise.
    Ok(gguf_of(file)?.get(unsafe { read_name(key, "key") }?)?)
}

/// Whether the file has a key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_contains(
    file: Option<&siskin_gguf>,
    key: *const c_char,
) -> bool {
    // SAFETY: a name ends in NUL.
    unsafe { get::<&Value>(file, key) }.is_ok()
}

/// Gives the SISKIN_VALUE type of a key's value, or of its items, and whether it is an array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_get_type(
    file: Option<&siskin_gguf>,
    key: *const c_char,
    value_type: Option<&mut MaybeUninit<u32>>,
    is_array: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: a name ends in NUL.
        let value: &Value = unsafe { get(file, key) }?;
        let name = value.type_name();
        let found = NAMES.iter().find(|(_, known)| *known == name.trim_matches(['[', ']']));
        required(value_type, "value_type")?.write(found.expect("every type has a number").0);
        required(is_array, "is_array")?.write(value.array_len().is_some());
        Ok(())
    })
}

/// Reads a number or a Boolean into `value`, which has the type `value_type`. An integer may be
/// read as any integer that it fits, and any number as a float.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_get(
    file: Option<&siskin_gguf>,
    key: *const c_char,
    value_type: u32,
    value: *mut c_void,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: a name ends in NUL, and the value has that type.
        unsafe { with_type!(value_type, T => fill(&[get::<T>(file, key)?], value.cast(), 1)) }
    })
}

/// The same for an array, whose number of items goes to `count`. If `values` is NULL, they are only
/// counted. Too little `capacity` is an error that still sets `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_get_array(
    file: Option<&siskin_gguf>,
    key: *const c_char,
    value_type: u32,
    values: *mut c_void,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let count = required(count, "count")?.write(0);
        // SAFETY: a name ends in NUL, and the buffer has that type and capacity.
        unsafe {
            with_type!(value_type, T => {
                let items: Vec<T> = get(file, key)?;
                *count = items.len();
                copy_out(&items, values.cast(), capacity)
            })
        }
    })
}

/// Writes a string and a NUL to `text`, and its length without the NUL to `length`. If `text` is
/// NULL, it is only measured. The bytes are the file's, and need not be UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_get_string(
    file: Option<&siskin_gguf>,
    key: *const c_char,
    text: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let length = required(length, "length")?.write(0);
        // SAFETY: a name ends in NUL, and the buffer has that capacity.
        unsafe { copy_text(get(file, key)?, text, capacity, length) }
    })
}

/// Writes where each string of an array starts, and its length. They do not end in NUL, and last
/// as long as the file. If `texts` is NULL, they are only counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_gguf_get_strings(
    file: Option<&siskin_gguf>,
    key: *const c_char,
    texts: *mut *const c_char,
    lengths: *mut usize,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let count = required(count, "count")?.write(0);
        // SAFETY: a name ends in NUL.
        let items: Vec<&[u8]> = unsafe { get(file, key) }?;
        *count = items.len();
        if texts.is_null() {
            return Ok(());
        }
        let (starts, sizes): (Vec<*const c_char>, Vec<_>) =
            items.iter().map(|item| (item.as_ptr().cast::<c_char>(), item.len())).unzip();
        // SAFETY: both buffers have that capacity.
        unsafe { fill(&starts, texts, capacity).and(fill(&sizes, lengths, capacity)) }
    })
}
