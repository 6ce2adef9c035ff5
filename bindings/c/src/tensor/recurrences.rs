//! Operations with recurrent state.

use super::scope::{derive, siskin_graph, siskin_node};
use super::weights::{siskin_tensor, tensor_of};

/// Convolves each channel of (tokens, channels) with its row of (channels, taps). The last tap
/// multiplies the token itself, and the others those before it in its sequence.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_causal_conv(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    weights: Option<&siskin_tensor>,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.node(x)?.causal_conv(tensor_of(weights, "weights")?)))
}

/// The gated delta rule. At each token, a value head's matrix S becomes decay * S, gains strength *
/// (v - S k) k', and gives S q. Queries and keys are (tokens, A, n), values and the result (tokens,
/// B, m), and the other two (tokens, B). Value head j reads head j % A.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_delta_rule(
    graph: Option<&mut siskin_graph>,
    queries: siskin_node,
    keys: siskin_node,
    values: siskin_node,
    decay: siskin_node,
    strength: siskin_node,
) -> siskin_node {
    derive(graph, |scope| {
        let [q, k, v, decay, strength] =
            [queries, keys, values, decay, strength].map(|it| scope.node(it));
        Ok(q?.delta_rule(k?, v?, decay?, strength?))
    })
}

/// Mamba-2's selective scan, in which S becomes decay * S + step * v k'. The shapes are the same,
/// but value head j reads head j / (B / A).
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_selective_scan(
    graph: Option<&mut siskin_graph>,
    queries: siskin_node,
    keys: siskin_node,
    values: siskin_node,
    decay: siskin_node,
    step: siskin_node,
) -> siskin_node {
    derive(graph, |scope| {
        let [q, k, v, decay, step] = [queries, keys, values, decay, step].map(|it| scope.node(it));
        Ok(q?.selective_scan(k?, v?, decay?, step?))
    })
}
