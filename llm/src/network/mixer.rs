//! What attention and its recurrent stand-ins have in common: each mixes tokens, and keeps state.

use std::collections::HashMap;

use siskin_ggml::{Cache, Dim, Graph, Node};

/// The half of a layer in which a token sees earlier ones: attention, or what stands in its place.
pub(super) trait Mixer {
    /// Remembers every row of `h`, and answers for the [needed](Sequence::needed) ones.
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g>;

    fn memory(&self) -> Memory;
}

/// What a layer remembers of a sequence.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Memory {
    /// Nothing of its own.
    Borrowed,
    /// So many values for each token, as far back as the window if there is one.
    Cache { values: usize, window: Option<usize> },
    /// So many values in all, which cannot be wound back.
    Recurrent { values: usize },
}

/// What the mixers of one graph share.
pub(super) struct Sequence<'g> {
    pub graph: &'g Graph,
    pub tokens: Dim,
    pub positions: Node<'g>,
    /// The rows whose logits are wanted, from the layer on which no others are needed.
    pub wanted: Option<Node<'g>>,
    /// By the layer that wrote them.
    pub caches: HashMap<usize, Cache<'g>>,
    /// What multiplies each token's queries, once some layer has needed it.
    pub query_gains: Option<Node<'g>>,
}

impl<'g> Sequence<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let tokens = graph.dim("tokens");
        let positions = graph.positions(tokens);
        Self { graph, tokens, positions, wanted: None, caches: HashMap::new(), query_gains: None }
    }

    /// The rows of `x` that still matter. It may have been cut down to them already.
    pub fn needed(&self, x: Node<'g>) -> Node<'g> {
        let is_whole = x.size(0) == self.tokens.into();
        self.wanted.filter(|_| is_whole).map_or(x, |wanted| x.rows(wanted))
    }
}
