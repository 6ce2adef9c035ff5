//! Graphs, with their inputs, constants and outputs.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::context::{context_of, siskin_context};
use super::scope::{derive, record, siskin_graph, siskin_node, siskin_size};
use super::weights::{siskin_tensor, tensor_of};
use crate::arguments::read_name;
use crate::error::{create, free, guard, required, siskin_error};

/// Makes an empty graph, whose plans will run on this context.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_graph_new(
    context: Option<&siskin_context>,
    out: Option<&mut MaybeUninit<*mut siskin_graph>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_graph::new(context_of(context)?)))
}

/// A size that each run decides, such as a number of tokens. The same name gives the same one. It
/// is negative, and no number to compute with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_graph_dim(
    graph: Option<&mut siskin_graph>,
    name: *const c_char,
) -> siskin_size {
    record(graph, |scope| {
        // SAFETY: a name ends in NUL.
        let dim = scope.graph.dim(unsafe { read_name(name, "name") }?);
        Ok(scope.encode_size(dim.into()))
    })
}

/// Floats that siskin_plan_set_f32 supplies. A shape has up to six axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_graph_input_f32(
    graph: Option<&mut siskin_graph>,
    name: *const c_char,
    shape: *const siskin_size,
    rank: usize,
) -> siskin_node {
    derive(graph, |scope| {
        // SAFETY: a name ends in NUL, and there are that many sizes.
        unsafe { Ok(scope.graph.input::<f32>(read_name(name, "name")?, scope.shape(shape, rank)?)) }
    })
}

/// Indices that siskin_plan_set_u32 supplies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_graph_input_u32(
    graph: Option<&mut siskin_graph>,
    name: *const c_char,
    shape: *const siskin_size,
    rank: usize,
) -> siskin_node {
    derive(graph, |scope| {
        // SAFETY: a name ends in NUL, and there are that many sizes.
        unsafe { Ok(scope.graph.input::<u32>(read_name(name, "name")?, scope.shape(shape, rank)?)) }
    })
}

/// A tensor as a node.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_graph_constant(
    graph: Option<&mut siskin_graph>,
    tensor: Option<&siskin_tensor>,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.graph.constant(tensor_of(tensor, "tensor")?)))
}

/// One value with no axes, as an operand of any elementwise operation.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_graph_scalar(graph: Option<&mut siskin_graph>, value: f32) -> siskin_node {
    record(graph, |scope| scope.add_node(scope.graph.full((), value), Some(value)))
}

/// One value in every place of a shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_graph_full(
    graph: Option<&mut siskin_graph>,
    shape: *const siskin_size,
    rank: usize,
    value: f32,
) -> siskin_node {
    // SAFETY: there are that many sizes.
    derive(graph, |scope| Ok(scope.graph.full(unsafe { scope.shape(shape, rank) }?, value)))
}

/// The floats 0, 1, 2 and so on, `length` of them.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_graph_arange(
    graph: Option<&mut siskin_graph>,
    length: siskin_size,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.graph.arange(scope.size(length)?)))
}

/// Keeps a node's values for siskin_plan_get_f32 or siskin_plan_get_u32.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_graph_output(
    graph: Option<&mut siskin_graph>,
    name: *const c_char,
    x: siskin_node,
) {
    record(graph, |scope| {
        // SAFETY: a name ends in NUL.
        scope.graph.output(unsafe { read_name(name, "name") }?, scope.node(x)?);
        scope.check()
    })
}

/// Returns the graph's first mistake so far, if any. It is for finding the line that made one.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_graph_check(graph: Option<&siskin_graph>) -> Option<Box<siskin_error>> {
    guard(|| required(graph, "graph")?.checked().map(drop))
}

/// Frees a graph. Its plans stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_graph_free(graph: Option<Box<siskin_graph>>) {
    free(graph);
}

/// The number of a node's axes.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_rank(graph: Option<&mut siskin_graph>, x: siskin_node) -> usize {
    record(graph, |scope| Ok(scope.node(x)?.shape().len()))
}

/// The size of one of them, which may be a dim.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_size(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_size {
    record(graph, |scope| {
        let size = scope.node(x)?.size(axis);
        scope.check()?;
        Ok(scope.encode_size(size))
    })
}
