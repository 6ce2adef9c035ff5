//! What attention and its recurrent stand-ins have in common: each mixes tokens, and keeps state.

use std::collections::HashMap;

use siskin_ggml::{Cache, CacheType, Dim, Graph, Node};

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
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum LayerState {
    /// Nothing: it reads an earlier layer's KV cache.
    SharedKvCache { owner: usize },
    /// Keys and values for each token, as far back as the sliding window if there is one.
    KvCache { heads: usize, size: usize, window: Option<usize> },
    /// This many numbers, however long the sequence. Only a checkpoint can rewind them.
    Recurrent { values: usize },
}

impl LayerState {
    /// About how much memory it takes with `tokens` tokens and a checkpoint.
    pub fn bytes(self, tokens: usize, types: CacheTypes) -> u64 {
        match self {
            Self::SharedKvCache { .. } => 0,
            Self::KvCache { heads, size, window } => {
                let most = window.map_or(tokens, |window| 2 * window + DEFAULT_BATCH_SIZE);
                let head: u64 = types.iter().map(|kind| kind.head_bytes(size) as u64).sum();
                (tokens.min(most) as u64).saturating_mul(head.saturating_mul(heads as u64))
            }
            Self::Recurrent { values } => RECURRENT_COPIES * values as u64 * RECURRENT_VALUE_BYTES,
        }
    }
}

/// What the mixers of one graph share.
pub(super) struct Sequence<'g> {
    pub graph: &'g Graph,
    pub tokens: Dim,
    pub positions: Node<'g>,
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
            wanted: None,
            cache_types,
            kv_caches: HashMap::new(),
            query_gains: None,
        }
    }

    /// The rows of `x` that still matter. It may have been cut down to them already.
    pub fn needed(&self, x: Node<'g>) -> Node<'g> {
        let is_whole = x.size(0) == self.tokens.into();
        self.wanted.filter(|_| is_whole).map_or(x, |wanted| x.rows(wanted))
    }
}
