//! Positions and attention.

use std::ffi::{c_char, c_void};

use siskin_ggml::{Attention, CacheOptions, CacheType, Rope};

use super::scope::{derive, record, siskin_cache, siskin_graph, siskin_node, siskin_size};
use crate::arguments::{check_reserved, read_array};
use crate::cache::read_cache_type;
use crate::error::{Result, required, siskin_error};

/// A rotation that encodes positions. At position p, pair i turns by p * base ^ (-2i / size).
#[repr(C)]
pub struct siskin_rope {
    /// How many of the first values of each head form pairs. It must be given.
    pub size: usize,
    /// Pairs value 2i with 2i + 1. By default i goes with i + size / 2, as in GPT-NeoX.
    pub adjacent: bool,
    /// Default 10,000.
    pub base: f32,
    /// A divisor for each pair's frequency: size / 2 values.
    pub factors: *const f32,
    /// Divides every frequency, or with YaRN the slow ones. Default 1.
    pub scale: f32,
    /// Turns on YaRN, for a model that was trained with this context.
    pub original_context: usize,
    /// YaRN leaves alone the pairs that turn more often than this in that context. Default 32.
    pub beta_fast: f32,
    /// It scales those that turn less often than this, and blends those between. Default 1.
    pub beta_slow: f32,
    /// Lets the blend start and end between two pairs, as gpt-oss does.
    pub unrounded_ramp: bool,
    /// Multiplies the rotated values. Default 1, even with YaRN.
    pub magnitude: f32,
    /// For positions of shape (tokens, axes), which of them turns each pair: size / 2 values.
    pub axes: *const usize,
    /// Must be NULL. Later options will hang from it.
    pub reserved: *const c_void,
}

/// The options of attention.
#[repr(C)]
pub struct siskin_attention {
    /// Multiplies each score before the softmax. Default 1 / sqrt(head size).
    pub scale: f32,
    /// Turns each scaled score s into soft_cap * tanh(s / soft_cap).
    pub soft_cap: f32,
    /// Only with a cache: for each head of the queries, a score that takes its share of the softmax
    /// and has no value.
    pub sinks: *const f32,
    /// The number of those.
    pub sink_count: usize,
    /// Only with no cache: a query sees just the key at its own place, `before` keys before that,
    /// and `after` after it. SIZE_MAX and 0 make a causal mask.
    pub has_window: bool,
    pub before: usize,
    pub after: usize,
    /// Must be NULL. Later options will hang from it.
    pub reserved: *const c_void,
}

/// The options of a KV cache.
#[repr(C)]
pub struct siskin_cache_options {
    /// Lets each token see only the last so many positions, its own included. Default all.
    pub window: usize,
    /// How keys are stored: "f16", which is the default, "q8_0" or "q4_0".
    pub key_type: *const c_char,
    /// How values are.
    pub value_type: *const c_char,
    /// Must be NULL. Later options will hang from it.
    pub reserved: *const c_void,
}

/// A float, unless it is left at 0.
fn given(value: f32) -> Option<f32> {
    Some(value).filter(|&value| value != 0.0)
}

/// # Safety
///
/// Each of its arrays is NULL, or has a value for each pair.
unsafe fn read_rope(it: &siskin_rope) -> Result<Rope> {
    check_reserved(it.reserved)?;
    if it.size == 0 {
        return Err(siskin_error::invalid("the rope's size is 0, so it would rotate nothing"));
    }
    let mut rope = if it.adjacent { Rope::adjacent(it.size) } else { Rope::halves(it.size) };
    rope = given(it.base).into_iter().fold(rope, Rope::base);
    rope = given(it.magnitude).into_iter().fold(rope, Rope::magnitude);
    let (scale, fast, slow) =
        (given(it.scale).unwrap_or(1.0), given(it.beta_fast), given(it.beta_slow));
    rope = match it.original_context {
        0 if fast.or(slow).is_some() || it.unrounded_ramp => {
            return Err(siskin_error::invalid("YaRN's settings need an original context"));
        }
        0 => rope.linear(scale),
        context => rope.yarn(scale, context, fast.unwrap_or(32.0), slow.unwrap_or(1.0)),
    };
    if it.unrounded_ramp {
        rope = rope.unrounded_ramp();
    }
    if !it.factors.is_null() {
        // SAFETY: the caller's promise.
        rope = rope.factors(unsafe { read_array(it.factors, it.size / 2, "factors") }?);
    }
    if !it.axes.is_null() {
        // SAFETY: the caller's promise.
        rope = rope.axes(unsafe { read_array(it.axes, it.size / 2, "axes") }?);
    }
    Ok(rope)
}

/// # Safety
///
/// Its sinks are NULL, or as many as it says.
unsafe fn read_attention(options: Option<&siskin_attention>) -> Result<Attention> {
    let mut attention = Attention::new();
    let Some(it) = options else { return Ok(attention) };
    check_reserved(it.reserved)?;
    attention = given(it.scale).into_iter().fold(attention, Attention::scale);
    attention = given(it.soft_cap).into_iter().fold(attention, Attention::soft_cap);
    if !it.sinks.is_null() || it.sink_count > 0 {
        // SAFETY: the caller's promise.
        attention = attention.sinks(unsafe { read_array(it.sinks, it.sink_count, "sinks") }?);
    }
    match (it.has_window, it.before, it.after) {
        (true, before, after) => Ok(attention.window(before, after)),
        (false, 0, 0) => Ok(attention),
        _ => Err(siskin_error::invalid("before and after need has_window")),
    }
}

/// # Safety
///
/// Each of its names is NULL, or ends in NUL.
unsafe fn read_cache(options: Option<&siskin_cache_options>) -> Result<CacheOptions> {
    let Some(it) = options else { return Ok(CacheOptions::new()) };
    check_reserved(it.reserved)?;
    let read = |start: *const c_char, name| match start.is_null() {
        true => Ok(CacheType::default()),
        // SAFETY: the caller's promise.
        false => unsafe { read_cache_type(start, name) },
    };
    let cache = CacheOptions::new()
        .types(read(it.key_type, "key_type")?, read(it.value_type, "value_type")?);
    Ok(if it.window == 0 { cache } else { cache.window(it.window) })
}

/// Each token's position in its own sequence, as indices from 0. `tokens` is the graph's token
/// axis, on which the sequences of a pass lie end to end.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_graph_positions(
    graph: Option<&mut siskin_graph>,
    tokens: siskin_size,
) -> siskin_node {
    derive(graph, |scope| Ok(scope.graph.positions(scope.size(tokens)?)))
}

/// Rotates heads of shape (tokens, heads, size) by their positions, which are indices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_node_rope(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    positions: siskin_node,
    rope: Option<&siskin_rope>,
) -> siskin_node {
    derive(graph, |scope| {
        // SAFETY: its arrays have a value for each pair.
        let rope = unsafe { read_rope(required(rope, "rope")?) }?;
        Ok(scope.node(x)?.rope(scope.node(positions)?, &rope))
    })
}

/// Appends keys and values, both of shape (tokens, heads, size), to those in each sequence's state.
/// The options may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_graph_cache(
    graph: Option<&mut siskin_graph>,
    keys: siskin_node,
    values: siskin_node,
    options: Option<&siskin_cache_options>,
) -> siskin_cache {
    record(graph, |scope| {
        // SAFETY: names end in NUL.
        let options = unsafe { read_cache(options) }?;
        scope.add_cache(scope.graph.cache(scope.node(keys)?, scope.node(values)?, &options))
    })
}

/// Causal attention: each token's queries, of shape (tokens, heads, size), see the cache up to and
/// including that token. They may have a multiple of its heads (GQA). Here and below, the options
/// may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_node_attention(
    graph: Option<&mut siskin_graph>,
    queries: siskin_node,
    cache: siskin_cache,
    options: Option<&siskin_attention>,
) -> siskin_node {
    derive(graph, |scope| {
        // SAFETY: the options' array has its length.
        let options = unsafe { read_attention(options) }?;
        Ok(scope.node(queries)?.attention(scope.cache(cache)?, &options))
    })
}

/// The same for only some tokens of the pass. `rows` holds the index on the token axis of each row
/// of the queries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_node_attention_at(
    graph: Option<&mut siskin_graph>,
    queries: siskin_node,
    rows: siskin_node,
    cache: siskin_cache,
    options: Option<&siskin_attention>,
) -> siskin_node {
    derive(graph, |scope| {
        // SAFETY: the options' array has its length.
        let options = unsafe { read_attention(options) }?;
        Ok(scope.node(queries)?.attention_at(scope.node(rows)?, scope.cache(cache)?, &options))
    })
}

/// Attention with no cache, as in an encoder. Keys and values are (any number, heads or a divisor
/// of that, size). Where all three lie on the token axis, each sequence sees only itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_node_attend(
    graph: Option<&mut siskin_graph>,
    queries: siskin_node,
    keys: siskin_node,
    values: siskin_node,
    options: Option<&siskin_attention>,
) -> siskin_node {
    derive(graph, |scope| {
        // SAFETY: the options' array has its length.
        let options = unsafe { read_attention(options) }?;
        Ok(scope.node(queries)?.attend(scope.node(keys)?, scope.node(values)?, &options))
    })
}

/// The same, with a bias that is added to the scores, and broadcasts to (heads, queries, keys).
/// Negative infinity hides a key, and only that keeps sequences apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_node_attend_biased(
    graph: Option<&mut siskin_graph>,
    queries: siskin_node,
    keys: siskin_node,
    values: siskin_node,
    bias: siskin_node,
    options: Option<&siskin_attention>,
) -> siskin_node {
    derive(graph, |scope| {
        // SAFETY: the options' array has its length.
        let options = unsafe { read_attention(options) }?;
        Ok(scope.node(queries)?.attend_biased(
            scope.node(keys)?,
            scope.node(values)?,
            scope.node(bias)?,
            &options,
        ))
    })
}
