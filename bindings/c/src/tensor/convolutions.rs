//! Convolutions and pools.

use std::ffi::c_void;

use siskin_ggml::Window;

use super::scope::{derive, siskin_graph, siskin_node};
use super::weights::{siskin_tensor, tensor_of};
use crate::arguments::check_reserved;
use crate::error::{Result, required, siskin_error};

/// The window of a convolution or a pool. Each pair is for the height and the width. For a window
/// over one axis, the second of every pair is 0.
#[repr(C)]
pub struct siskin_window {
    /// How many taps it has.
    pub size: [usize; 2],
    /// How far it moves from one result to the next. Default 1.
    pub stride: [usize; 2],
    /// How far apart its taps are. Default 1.
    pub dilation: [usize; 2],
    /// How far it may reach before the start.
    pub padding_before: [usize; 2],
    /// How far it may reach past the end.
    pub padding_after: [usize; 2],
    /// How much longer the result of a transposed convolution is.
    pub output_padding: [usize; 2],
    /// The groups of channels that do not mix. Default 1.
    pub groups: usize,
    /// Must be NULL. Later options will hang from it.
    pub reserved: *const c_void,
}

fn read_window(window: Option<&siskin_window>) -> Result<Window> {
    let &siskin_window {
        size,
        stride,
        dilation,
        padding_before: before,
        padding_after: after,
        output_padding,
        groups,
        reserved,
    } = required(window, "window")?;
    check_reserved(reserved)?;
    let axes = if size[1] == 0 { 1 } else { 2 };
    if axes == 1
        && [stride, dilation, before, after, output_padding].iter().any(|pair| pair[1] != 0)
    {
        return Err(siskin_error::invalid("the window has one size, but settings for two axes"));
    }
    let [stride, dilation] = [stride, dilation].map(|pair| pair.map(|step| step.max(1)));
    Ok(Window::new(&size[..axes])
        .stride(&stride[..axes])
        .dilation(&dilation[..axes])
        .uneven_padding(&before[..axes], &after[..axes])
        .output_padding(&output_padding[..axes])
        .groups(groups.max(1)))
}

/// A convolution of (..., the window's axes, channels), with weights of shape (outputs, channels /
/// groups, the window's size).
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_conv(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    weights: Option<&siskin_tensor>,
    window: Option<&siskin_window>,
) -> siskin_node {
    derive(graph, |scope| {
        Ok(scope.node(x)?.conv(tensor_of(weights, "weights")?, &read_window(window)?))
    })
}

/// A transposed convolution, with weights of shape (channels, outputs / groups, the window's size).
/// It drops the padding from its result.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_conv_transpose(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    weights: Option<&siskin_tensor>,
    window: Option<&siskin_window>,
) -> siskin_node {
    derive(graph, |scope| {
        Ok(scope.node(x)?.conv_transpose(tensor_of(weights, "weights")?, &read_window(window)?))
    })
}

/// What the window covers at each place, as one row: its taps in order, each with all its channels.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_patches(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    window: Option<&siskin_window>,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.patches(&read_window(window)?)))
}

/// The largest value under the window, which never lies in the padding.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_max_pool(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    window: Option<&siskin_window>,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.max_pool(&read_window(window)?)))
}

/// The mean under the window. The padding counts, as zeros.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_mean_pool(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    window: Option<&siskin_window>,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.mean_pool(&read_window(window)?)))
}
