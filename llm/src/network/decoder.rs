//! The decoder that all families share.

use std::collections::HashMap;

use siskin_ggml::{Cache, Dim, Graph, Node};

use super::feed_forward::FeedForward;
use super::layer_inputs::LayerInputs;
use super::parts::{Linear, Norm, normed, scaled};
use super::source::Source;
use super::weights::Weight;
use crate::Result;

/// The graph's input of token ids.
pub(super) const IDS: &str = "ids";
/// The graph's input of the rows whose logits are wanted.
pub(super) const WANTED: &str = "wanted";

pub(super) struct Decoder {
    pub embedding: Weight,
    pub embedding_scale: Option<f32>,
    pub position_embedding: Option<Weight>,
    pub layers: Vec<Layer>,
    pub layer_inputs: Option<LayerInputs>,
    /// Multiplies what each mixer and feed-forward adds.
    pub residual_scale: Option<f32>,
    pub output_norm: Norm,
    pub output: Linear,
    /// Applied before the output matrix, where there are fewer values.
    pub logit_scale: Option<f32>,
    /// The bound that logits approach but never pass.
    pub logit_cap: Option<f32>,
}

pub(super) struct Layer {
    pub mixer_norm: Norm,
    pub mixer: Box<dyn Mixer>,
    pub post_mixer_norm: Option<Norm>,
    pub feed_forward_norm: Norm,
    pub feed_forward: FeedForward,
    pub post_feed_forward_norm: Option<Norm>,
    pub output_scale: Option<Weight>,
}

impl Decoder {
    /// From token ids to the wanted rows of logits.
    pub fn forward<'g>(&self, graph: &'g Graph) -> Node<'g> {
        let mut sequence = Sequence::new(graph);
        let ids = graph.input::<u32>(IDS, sequence.tokens);
        // Past the last layer that remembers tokens, only those whose logits are wanted matter.
        let last_to_remember = self.layers.iter().rposition(Layer::remembers);

        let mut x = scaled(self.embedding.look_up(graph, ids), self.embedding_scale);
        if let Some(table) = &self.position_embedding {
            x += table.look_up(graph, sequence.positions);
        }
        let extras = self.layer_inputs.as_ref().map(|inputs| inputs.prepare(ids, x));

        for (index, layer) in self.layers.iter().enumerate() {
            if Some(index) == last_to_remember {
                sequence.wanted = Some(graph.input::<u32>(WANTED, graph.dim(WANTED)));
            }
            let change = layer.mixer.mix(layer.mixer_norm.apply(x), &mut sequence);
            x = sequence.needed(x);
            x += scaled(normed(change, &layer.post_mixer_norm), self.residual_scale);

            let change = layer.feed_forward.apply(layer.feed_forward_norm.apply(x));
            x += scaled(normed(change, &layer.post_feed_forward_norm), self.residual_scale);

            if let Some(extras) = &extras {
                x += extras.change(index, x, &sequence);
            }
            if let Some(scale) = &layer.output_scale {
                x *= scale.tensor();
            }
        }

        let logits = self.output.apply(scaled(self.output_norm.apply(x), self.logit_scale));
        self.logit_cap.map_or(logits, |cap| (logits / cap).tanh() * cap)
    }

    /// The plain decoder, around the layers that `read_layer` gives.
    pub fn read<'a>(
        model: Source<'a>,
        read_layer: impl FnMut(Source<'a>) -> Result<Layer>,
    ) -> Result<Self> {
        const EMBEDDING: &str = "token_embd.weight";
        const OUTPUT: &str = "output.weight";
        let shape = [model.rows(EMBEDDING)?, model.width];
        let (embedding, output) = if model.has(OUTPUT) {
            (model.table(EMBEDDING, &shape)?, model.matrix(OUTPUT, &shape)?)
        } else {
            let tied = model.matrix(EMBEDDING, &shape)?;
            (tied.clone(), tied)
        };
        if model.has("output.bias") {
            return Err(model.unsupported("a model with the tensor output.bias"));
        }
        let layers = (0..model.layers).map(|index| model.layer(index));
        Ok(Self {
            embedding,
            embedding_scale: None,
            position_embedding: None,
            layers: layers.map(read_layer).collect::<Result<_>>()?,
            layer_inputs: None,
            residual_scale: None,
            output_norm: Norm::read(model, "output_norm")?,
            output: Linear::unbiased(output),
            logit_scale: None,
            logit_cap: None,
        })
    }
}

impl Layer {
    /// The plain layer, with a norm before each half and none after.
    pub fn read(
        layer: Source,
        mixer: impl Mixer + 'static,
        feed_forward: FeedForward,
    ) -> Result<Self> {
        Ok(Self {
            mixer_norm: Norm::read(layer, "attn_norm")?,
            mixer: Box::new(mixer),
            post_mixer_norm: None,
            feed_forward_norm: Norm::read(layer, "ffn_norm")?,
            feed_forward,
            post_feed_forward_norm: None,
            output_scale: None,
        })
    }

    fn remembers(&self) -> bool {
        !matches!(self.mixer.memory(), Memory::Borrowed)
    }
}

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
    fn new(graph: &'g Graph) -> Self {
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
