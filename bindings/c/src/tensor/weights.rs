//! Tensors, which hold weights.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use siskin_ggml::Tensor;

use super::context::{context_of, siskin_context};
use super::tensor_type::read_type;
use crate::arguments::read_array;
use crate::error::{Result, create, free, guard, required, siskin_error};
use crate::results::{fill, start_of};

/// An immutable array of weights, in the form that kernels read fastest. A quantised one feeds only
/// products and row look-ups.
pub struct siskin_tensor(pub(super) Tensor);

pub(super) fn tensor_of<'a>(tensor: Option<&'a siskin_tensor>, name: &str) -> Result<&'a Tensor> {
    Ok(&required(tensor, name)?.0)
}

/// Makes a tensor of `count` floats, the last axis contiguous.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_tensor(
    context: Option<&siskin_context>,
    shape: *const usize,
    rank: usize,
    values: *const f32,
    count: usize,
    out: Option<&mut MaybeUninit<*mut siskin_tensor>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: there are that many sizes and values.
        let (shape, values) =
            unsafe { (read_array(shape, rank, "shape")?, read_array(values, count, "values")?) };
        Ok(siskin_tensor(context_of(context)?.tensor(shape, values)?))
    })
}

/// Makes a tensor from bytes as a GGUF or safetensors file holds them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_context_tensor_from_bytes(
    context: Option<&siskin_context>,
    shape: *const usize,
    rank: usize,
    tensor_type: u32,
    bytes: *const c_void,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_tensor>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: there are that many sizes and bytes.
        let (shape, bytes) = unsafe {
            (read_array(shape, rank, "shape")?, read_array(bytes.cast(), length, "bytes")?)
        };
        Ok(siskin_tensor(context_of(context)?.tensor_from_bytes(
            shape,
            read_type(tensor_type)?,
            bytes,
        )?))
    })
}

/// Makes a copy of a tensor in another type. To dequantise, ask for SISKIN_TYPE_F32.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_context_quantize(
    context: Option<&siskin_context>,
    tensor: Option<&siskin_tensor>,
    tensor_type: u32,
    out: Option<&mut MaybeUninit<*mut siskin_tensor>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        let (tensor, tensor_type) = (tensor_of(tensor, "tensor")?, read_type(tensor_type)?);
        Ok(siskin_tensor(context_of(context)?.quantize(tensor, tensor_type)?))
    })
}

/// The number of its axes.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_rank(tensor: Option<&siskin_tensor>) -> usize {
    tensor.map_or(0, |tensor| tensor.0.shape().len())
}

/// Their sizes, which last as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_shape(tensor: Option<&siskin_tensor>) -> *const usize {
    start_of(tensor.map(|tensor| tensor.0.shape()))
}

/// One of the SISKIN_TYPE values.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_type(tensor: Option<&siskin_tensor>) -> u32 {
    tensor.map_or(0, |tensor| tensor.0.tensor_type().id())
}

/// The memory that its values take now.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_memory_bytes(tensor: Option<&siskin_tensor>) -> usize {
    tensor.map_or(0, |tensor| tensor.0.memory_bytes())
}

/// Copies its values out, dequantised. `capacity` counts floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_tensor_to_f32(
    tensor: Option<&siskin_tensor>,
    values: *mut f32,
    capacity: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: the buffer has that capacity.
    guard(|| unsafe { fill(&tensor_of(tensor, "tensor")?.to_f32()?, values, capacity) })
}

/// Frees the handle. Graphs and plans keep the tensors that they use.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_tensor_free(tensor: Option<Box<siskin_tensor>>) {
    free(tensor);
}
