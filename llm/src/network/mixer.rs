//! What attention and its recurrent stand-ins have in common: each mixes tokens, and keeps state.

use std::collections::HashMap;

use siskin_ggml::{Cache, Dim, Graph, Node};

/// The half of a layer in which a token sees earlier ones: attention, or what stands in its place.
pub(super) trait Mixer {
    /// Adds every row of `h` to the layer's state, and gives the output of the
    /// [needed](Sequence::needed) rows only.
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g>;

    fn state(&self) -> LayerState;
}

/// What a layer keeps of a sequence between passes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LayerState {
    /// Nothing: it reads an earlier layer's KV cache.
    SharedKvCache,
    /// This many numbers for each token, as far back as the sliding window if there is one.
    KvCache { values: usize, window: Option<usize> },
    /// This many numbers, however long the sequence. Only a checkpoint can rewind them.
    Recurrent { values: usize },
}

/// What the mixers of one graph share.
pub(super) struct Sequence<'g> {
    pub graph: &'g Graph,
    pub tokens: Dim,
    pub positions: Node<'g>,
    /// The rows whose logits are wanted. It is set from the last layer with state on, since the
    /// other rows need not be computed after it.
    pub wanted: Option<Node<'g>>,
    /// The KV caches so far, by the index of the layer that writes each.
    pub kv_caches: HashMap<usize, Cache<'g>>,
    /// What multiplies each token's queries, once some layer has needed it.
    pub query_gains: Option<Node<'g>>,
}

impl<'g> Sequence<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let tokens = graph.dim("tokens");
        let positions = graph.positions(tokens);
        Self {
            graph,
            tokens,
            positions,
            wanted: None,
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
