//! What attention and its recurrent stand-ins have in common: each mixes tokens, and keeps state.

use std::collections::HashMap;

use siskin_ggml::{Attention, Cache, CacheOptions, CacheType, Dim, Graph, Node};

use super::DEFAULT_BATCH_SIZE;

const RECURRENT_VALUE_BYTES: u64 = 4;

/// A session keeps the current recurrent state, the one that a pass writes, and the checkpoint's.
const RECURRENT_COPIES: u64 = 3;

/// The types of the keys and of the values.
pub(crate) type CacheTypes = [CacheType; 2];

/// The half of a layer in which a token sees earlier ones: attention, or what stands in its place.
pub(super) trait Mixer {
    /// Adds every row of `h` to the layer's state, and gives the output of the
    /// [needed](Sequence::needed) rows only.
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g>;

    fn state(&self) -> LayerState;
}

/// What a layer keeps of a sequence between passes.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct LayerState {
    pub kv_cache: Option<KvShape>,
    /// The earlier layer whose KV cache it reads.
    pub kv_cache_of: Option<usize>,
    /// This many numbers, however long the sequence. Only a checkpoint can rewind them.
    pub recurrent: Option<usize>,
}

/// Keys and values for each token, as far back as the sliding window if there is one.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct KvShape {
    pub heads: usize,
    pub size: usize,
    pub window: Option<usize>,
}

impl LayerState {
    pub(super) fn kv_cache(shape: KvShape) -> Self {
        Self { kv_cache: Some(shape), ..Self::default() }
    }

    pub(super) fn recurrent(values: usize) -> Self {
        Self { recurrent: Some(values), ..Self::default() }
    }

    pub fn is_empty(self) -> bool {
        self.kv_cache.is_none() && self.recurrent.is_none()
    }

    pub fn slides(self) -> bool {
        self.kv_cache.is_some_and(|cache| cache.window.is_some())
    }

    /// About how much memory it takes with `tokens` tokens and a checkpoint.
    pub fn bytes(self, tokens: usize, types: CacheTypes) -> u64 {
        let cache = self.kv_cache.map_or(0, |KvShape { heads, size, window }| {
            let most = window.map_or(tokens, |window| 2 * window + DEFAULT_BATCH_SIZE);
            let head: u64 = types.iter().map(|kind| kind.head_bytes(size) as u64).sum();
            (tokens.min(most) as u64).saturating_mul(head.saturating_mul(heads as u64))
        });
        let values = self.recurrent.unwrap_or(0) as u64;
        cache.saturating_add(values.saturating_mul(RECURRENT_COPIES * RECURRENT_VALUE_BYTES))
    }
}

/// The axis whose position turns a pair of RoPE.
type AxisOfPair = Box<dyn Fn(usize) -> usize>;

/// What the mixers of one graph share.
pub(super) struct Sequence<'g> {
    pub graph: &'g Graph,
    pub tokens: Dim,
    pub positions: Node<'g>,
    /// Positions on several axes, which RoPE takes instead where there are pictures.
    pub axes: Option<(Node<'g>, AxisOfPair)>,
    /// The rows whose logits are wanted. It is set from the last layer with state on, since the
    /// other rows need not be computed after it.
    pub wanted: Option<Node<'g>>,
    pub cache_types: CacheTypes,
    /// The KV caches so far, by the index of the layer that writes each.
    pub kv_caches: HashMap<usize, Cache<'g>>,
    /// What multiplies each token's queries, once some layer has needed it.
    pub query_gains: Option<Node<'g>>,
}

impl<'g> Sequence<'g> {
    pub fn new(graph: &'g Graph, cache_types: CacheTypes) -> Self {
        let tokens = graph.dim("tokens");
        let positions = graph.positions(tokens);
        Self {
            graph,
            tokens,
            positions,
            axes: None,
            wanted: None,
            cache_types,
            kv_caches: HashMap::new(),
            query_gains: None,
        }
    }

    /// Appends keys and values to a new KV cache.
    pub fn cache(&self, key: Node<'g>, value: Node<'g>, window: Option<usize>) -> Cache<'g> {
        let options = CacheOptions::new().types(self.cache_types[0], self.cache_types[1]);
        self.graph.cache(key, value, &window.into_iter().fold(options, CacheOptions::window))
    }

    /// Attention for the queries of the needed rows.
    pub fn attend(&self, query: Node<'g>, cache: Cache<'g>, options: &Attention) -> Node<'g> {
        match self.wanted {
            Some(wanted) => query.attention_at(wanted, cache, options),
            None => query.attention(cache, options),
        }
    }

    /// The rows of `x` that still matter. It may have been cut down to them already.
    pub fn needed(&self, x: Node<'g>) -> Node<'g> {
        let is_whole = x.size(0) == self.tokens.into();
        self.wanted.filter(|_| is_whole).map_or(x, |wanted| x.rows(wanted))
    }
}
