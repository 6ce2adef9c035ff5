//! Matrix products.

use super::scope::{derive, siskin_graph, siskin_node};
use super::weights::{siskin_tensor, tensor_of};

/// Multiplies each row by weights of shape (outputs, inputs). Add a bias afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_linear(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    weights: Option<&siskin_tensor>,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.linear(tensor_of(weights, "weights")?)))
}

/// The matrix product, by NumPy's rules. Axes before the last two are batches, which broadcast.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_matmul(
    graph: Option<&mut siskin_graph>,
    a: siskin_node,
    b: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(a)?.matmul(scope.node(b)?)))
}

/// The product of a MoE layer. `experts` is (experts, outputs, inputs), and `chosen` holds indices
/// into it, of shape (tokens, k). x is (tokens, inputs) or (tokens, k, inputs), and the result is
/// (tokens, k, outputs).
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_expert_linear(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    experts: Option<&siskin_tensor>,
    chosen: siskin_node,
) -> siskin_node {
    derive(graph, |scope| {
        Ok(scope.node(x)?.expert_linear(tensor_of(experts, "experts")?, scope.node(chosen)?))
    })
}

/// Multiplies each head of (tokens, heads, inputs) by its own matrix of (heads, outputs, inputs).
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_head_linear(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    weights: Option<&siskin_tensor>,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.head_linear(tensor_of(weights, "weights")?)))
}
