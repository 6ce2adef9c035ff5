//! Sums, norms and sorting.

use std::mem::MaybeUninit;

use siskin_ggml::Node;

use super::scope::{derive, map, record, siskin_graph, siskin_node};

/// Records an operation that gives values and their indices.
fn ordered(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    indices: Option<&mut MaybeUninit<siskin_node>>,
    operation: impl FnOnce(Node<'_>) -> (Node<'_>, Node<'_>),
) -> siskin_node {
    let (values, places) = record(graph, |scope| {
        let (values, places) = operation(scope.node(x)?);
        Ok((scope.add_node(values, None)?, scope.add_node(places, None)?))
    });
    if let Some(indices) = indices {
        indices.write(places);
    }
    values
}

/// The sum along an axis, which is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_sum(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_node {
    map(graph, x, |x| x.sum(axis))
}

/// The mean along an axis, which is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_mean(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_node {
    map(graph, x, |x| x.mean(axis))
}

/// The smallest value along an axis, which is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_min(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_node {
    map(graph, x, |x| x.min(axis))
}

/// The largest value along an axis, which is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_max(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_node {
    map(graph, x, |x| x.max(axis))
}

/// The index of the largest value along an axis, which is dropped. The first of equals wins.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_argmax(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_node {
    map(graph, x, |x| x.argmax(axis))
}

/// The sum of each value and all those before it along an axis.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_cumulative_sum(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_node {
    map(graph, x, |x| x.cumulative_sum(axis))
}

/// exp(x) / sum(exp(x)) along an axis. Large values do not overflow.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_softmax(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    axis: isize,
) -> siskin_node {
    map(graph, x, |x| x.softmax(axis))
}

/// x / sqrt(mean(x * x) + epsilon) along the last axis. Multiply by the gain afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_rms_norm(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    epsilon: f32,
) -> siskin_node {
    map(graph, x, |x| x.rms_norm(epsilon))
}

/// (x - mean(x)) / sqrt(variance(x) + epsilon) along the last axis.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_layer_norm(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    epsilon: f32,
) -> siskin_node {
    map(graph, x, |x| x.layer_norm(epsilon))
}

/// x / max(length(x), epsilon) along the last axis.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_l2_norm(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    epsilon: f32,
) -> siskin_node {
    map(graph, x, |x| x.l2_norm(epsilon))
}

/// A layer norm of each group of channels of (batch, ..., channels), over all their places.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_group_norm(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    groups: usize,
    epsilon: f32,
) -> siskin_node {
    map(graph, x, |x| x.group_norm(groups, epsilon))
}

/// The `count` largest values along the last axis, largest first. Their indices go to `indices`,
/// unless that is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_top_k(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    count: usize,
    indices: Option<&mut MaybeUninit<siskin_node>>,
) -> siskin_node {
    ordered(graph, x, indices, |x| x.top_k(count))
}

/// The same for all the values.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_sort_descending(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    indices: Option<&mut MaybeUninit<siskin_node>>,
) -> siskin_node {
    ordered(graph, x, indices, |x| x.sort_descending())
}

/// The same, smallest first.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_sort_ascending(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    indices: Option<&mut MaybeUninit<siskin_node>>,
) -> siskin_node {
    ordered(graph, x, indices, |x| x.sort_ascending())
}

/// From each row, the values at the indices in the same row of `columns`.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_pick(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    columns: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.pick(scope.node(columns)?)))
}
