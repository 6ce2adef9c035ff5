//! The types of tensors, and quantising plain arrays.

#![allow(dead_code, reason = "the constants are for the header")]

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use siskin_ggml::TensorType;

use crate::arguments::{read_array, read_name};
use crate::error::{Result, SISKIN_ERROR_UNSUPPORTED, c_string, guard, required, siskin_error};
use crate::results::fill;

/// The types of tensors have their numbers in GGUF files, which are also ggml's.
pub const SISKIN_TYPE_F32: u32 = 0;
pub const SISKIN_TYPE_F16: u32 = 1;
pub const SISKIN_TYPE_Q4_0: u32 = 2;
pub const SISKIN_TYPE_Q4_1: u32 = 3;
pub const SISKIN_TYPE_Q5_0: u32 = 6;
pub const SISKIN_TYPE_Q5_1: u32 = 7;
pub const SISKIN_TYPE_Q8_0: u32 = 8;
pub const SISKIN_TYPE_Q2_K: u32 = 10;
pub const SISKIN_TYPE_Q3_K: u32 = 11;
pub const SISKIN_TYPE_Q4_K: u32 = 12;
pub const SISKIN_TYPE_Q5_K: u32 = 13;
pub const SISKIN_TYPE_Q6_K: u32 = 14;
pub const SISKIN_TYPE_IQ2_XXS: u32 = 16;
pub const SISKIN_TYPE_IQ2_XS: u32 = 17;
pub const SISKIN_TYPE_IQ3_XXS: u32 = 18;
pub const SISKIN_TYPE_IQ1_S: u32 = 19;
pub const SISKIN_TYPE_IQ4_NL: u32 = 20;
pub const SISKIN_TYPE_IQ3_S: u32 = 21;
pub const SISKIN_TYPE_IQ2_S: u32 = 22;
pub const SISKIN_TYPE_IQ4_XS: u32 = 23;
pub const SISKIN_TYPE_IQ1_M: u32 = 29;
pub const SISKIN_TYPE_BF16: u32 = 30;
pub const SISKIN_TYPE_TQ1_0: u32 = 34;
pub const SISKIN_TYPE_TQ2_0: u32 = 35;
pub const SISKIN_TYPE_MXFP4: u32 = 39;
pub const SISKIN_TYPE_Q1_0: u32 = 41;
pub const SISKIN_TYPE_Q2_0: u32 = 42;

pub(super) fn read_type(id: u32) -> Result<TensorType> {
    TensorType::from_id(id).ok_or_else(|| {
        siskin_error::new(SISKIN_ERROR_UNSUPPORTED, format!("{id} is not a type that Siskin reads"))
    })
}

/// A type's name, such as "Q4_K", or "" if this version does not read it.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_type_name(tensor_type: u32) -> *const c_char {
    static NAMES: LazyLock<Vec<(u32, CString)>> =
        LazyLock::new(|| TensorType::all().map(|it| (it.id(), c_string(it.name()))).collect());
    NAMES.iter().find(|(id, _)| *id == tensor_type).map_or(c"", |(_, name)| name).as_ptr()
}

/// Finds the type that has a name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_type_from_name(
    name: *const c_char,
    out: Option<&mut MaybeUninit<u32>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: a name ends in NUL.
        let found: TensorType = unsafe { read_name(name, "name") }?.parse()?;
        required(out, "out")?.write(found.id());
        Ok(())
    })
}

/// The number of values in a block. A row is a run of whole blocks.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_type_block_length(tensor_type: u32) -> usize {
    TensorType::from_id(tensor_type).map_or(0, TensorType::block_len)
}

/// The bytes that a row of so many values takes, or 0 if it ends inside a block.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_type_row_bytes(tensor_type: u32, columns: usize) -> usize {
    TensorType::from_id(tensor_type).and_then(|it| it.row_bytes(columns)).unwrap_or(0)
}

/// Whether values can be quantised to this type. Every type can be read.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_type_can_quantize(tensor_type: u32) -> bool {
    TensorType::from_id(tensor_type).is_some_and(TensorType::can_quantize)
}

/// Encodes `count` values, which must fill whole blocks, as they would lie in a file. `importance`
/// is NULL, or says for each value how much an error in it counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_type_quantize(
    tensor_type: u32,
    values: *const f32,
    importance: *const f32,
    count: usize,
    bytes: *mut c_void,
    capacity: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let tensor_type = read_type(tensor_type)?;
        // SAFETY: each array has that many values.
        let read = |start, name| unsafe { read_array(start, count, name) };
        let blocks = match importance.is_null() {
            true => tensor_type.quantize(read(values, "values")?),
            false => tensor_type
                .quantize_weighted(read(values, "values")?, read(importance, "importance")?),
        };
        // SAFETY: the buffer has that capacity.
        unsafe { fill(&blocks?, bytes.cast(), capacity) }
    })
}

/// Decodes `length` bytes of whole blocks. `capacity` counts floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_type_dequantize(
    tensor_type: u32,
    bytes: *const c_void,
    length: usize,
    values: *mut f32,
    capacity: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: there are that many bytes.
        let blocks = unsafe { read_array(bytes.cast(), length, "bytes") }?;
        // SAFETY: the buffer has that capacity.
        unsafe { fill(&read_type(tensor_type)?.dequantize(blocks)?, values, capacity) }
    })
}
