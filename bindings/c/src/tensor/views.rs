//! Operations that move values: views, copies and resampling.

use siskin_ggml::{Interpolation, Padding};

use super::scope::{derive, map, siskin_graph, siskin_node, siskin_size};
use crate::arguments::read_array;
use crate::error::{Result, siskin_error};

/// Pads with one value.
pub const SISKIN_PADDING_CONSTANT: i32 = 0;
/// Pads with the value at the nearer end.
pub const SISKIN_PADDING_EDGE: i32 = 1;
/// Pads with a mirror image, in which the end itself does not appear again.
pub const SISKIN_PADDING_REFLECT: i32 = 2;
/// Pads with the values at the other end.
pub const SISKIN_PADDING_WRAP: i32 = 3;

/// The ways to resize, as in PyTorch's `interpolate`, with its `align_corners` or `antialias`.
pub const SISKIN_INTERPOLATION_NEAREST: i32 = 0;
pub const SISKIN_INTERPOLATION_LINEAR: i32 = 1;
pub const SISKIN_INTERPOLATION_LINEAR_ALIGNED: i32 = 2;
pub const SISKIN_INTERPOLATION_LINEAR_ANTIALIASED: i32 = 3;
pub const SISKIN_INTERPOLATION_CUBIC: i32 = 4;
pub const SISKIN_INTERPOLATION_CUBIC_ALIGNED: i32 = 5;
pub const SISKIN_INTERPOLATION_CUBIC_ANTIALIASED: i32 = 6;

/// The same values in another shape, which may not split, merge or move a dim.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_node_reshape(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    shape: *const siskin_size,
    rank: usize,
) -> siskin_node {
    // SAFETY: there are that many sizes.
    derive(graph, |scope| Ok(scope.node(x)?.reshape(unsafe { scope.shape(shape, rank) }?)))
}

/// Swaps two axes.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_transpose(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    first: isize,
    second: isize,
) -> siskin_node {
    map(graph, x, |x| x.transpose(first, second))
}

/// Reorders the axes: axis i of the result is axis order[i] of x.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_node_permute(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    order: *const usize,
    rank: usize,
) -> siskin_node {
    // SAFETY: there are that many axes.
    derive(graph, |scope| Ok(scope.node(x)?.permute(unsafe { read_array(order, rank, "order") }?)))
}

/// The places from `start` up to but not including `end`, along an axis whose size is fixed.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_slice(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
    start: usize,
    end: usize,
) -> siskin_node {
    map(graph, x, |x| x.slice(axis, start..end))
}

/// Repeats the axes that are absent or of size 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_node_broadcast_to(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    shape: *const siskin_size,
    rank: usize,
) -> siskin_node {
    // SAFETY: there are that many sizes.
    derive(graph, |scope| Ok(scope.node(x)?.broadcast_to(unsafe { scope.shape(shape, rank) }?)))
}

/// Picks along the first axis, which the axes of `indices` replace. An index that is out of range
/// fails the run.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_rows(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    indices: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.rows(scope.node(indices)?)))
}

/// x with `rows` in place of those that the indices would pick. Of equal indices, the last wins.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_set_rows(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    indices: siskin_node,
    rows: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.set_rows(scope.node(indices)?, scope.node(rows)?)))
}

/// Joins `count` nodes along an axis whose size is fixed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_graph_concat(
    graph: Option<&mut siskin_graph>,
    parts: *const siskin_node,
    count: usize,
    axis: isize,
) -> siskin_node {
    derive(graph, |scope| {
        // SAFETY: there are that many nodes.
        let parts = unsafe { read_array(parts, count, "parts") }?;
        let parts: Vec<_> = parts.iter().map(|&part| scope.node(part)).collect::<Result<_>>()?;
        Ok(scope.graph.concat(&parts, axis))
    })
}

/// Adds so many values before an axis and after it, in one of the SISKIN_PADDING ways. `value` is
/// for SISKIN_PADDING_CONSTANT, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_pad(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
    before: usize,
    after: usize,
    padding: i32,
    value: f32,
) -> siskin_node {
    derive(graph, |scope| {
        let padding = match padding {
            SISKIN_PADDING_CONSTANT => Padding::Constant(value),
            _ if value != 0.0 => {
                return Err(siskin_error::invalid("only constant padding has a value"));
            }
            SISKIN_PADDING_EDGE => Padding::Edge,
            SISKIN_PADDING_REFLECT => Padding::Reflect,
            SISKIN_PADDING_WRAP => Padding::Wrap,
            _ => return Err(siskin_error::invalid(format!("{padding} is not a way to pad"))),
        };
        Ok(scope.node(x)?.pad(axis, [before, after], padding))
    })
}

/// The whole of an axis, so many times over.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_repeat(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
    times: usize,
) -> siskin_node {
    map(graph, x, |x| x.repeat(axis, times))
}

/// Moves values `shift` places towards the end of an axis. Those that pass it come round.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_roll(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
    shift: isize,
) -> siskin_node {
    map(graph, x, |x| x.roll(axis, shift))
}

/// Reverses an axis.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_flip(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_node {
    map(graph, x, |x| x.flip(axis))
}

/// Stretches or shrinks an axis to `length` values, in one of the SISKIN_INTERPOLATION ways.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_resize(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
    length: usize,
    interpolation: i32,
) -> siskin_node {
    derive(graph, |scope| {
        let interpolation = match interpolation {
            SISKIN_INTERPOLATION_NEAREST => Interpolation::Nearest,
            SISKIN_INTERPOLATION_LINEAR => Interpolation::Linear,
            SISKIN_INTERPOLATION_LINEAR_ALIGNED => Interpolation::LinearAligned,
            SISKIN_INTERPOLATION_LINEAR_ANTIALIASED => Interpolation::LinearAntialiased,
            SISKIN_INTERPOLATION_CUBIC => Interpolation::Cubic,
            SISKIN_INTERPOLATION_CUBIC_ALIGNED => Interpolation::CubicAligned,
            SISKIN_INTERPOLATION_CUBIC_ANTIALIASED => Interpolation::CubicAntialiased,
            _ => {
                return Err(siskin_error::invalid(format!(
                    "{interpolation} is not a way to resize"
                )));
            }
        };
        Ok(scope.node(x)?.resize(axis, length, interpolation))
    })
}
