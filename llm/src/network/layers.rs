//! The middle part of a model: the transformer's layers, from embedded rows to hidden states.

use siskin_ggml::Node;

use super::feed_forward::FeedForward;
use super::inputs::Embedded;
use super::mixer::{LayerState, Mixer, Sequence};
use super::parts::{Norm, normed, scaled};
use super::reader::FamilyReader;
use super::weights::Weight;
use crate::Result;

pub(super) struct Layers {
    pub stack: Vec<Layer>,
    /// Multiplies what each mixer and feed-forward adds to the residual stream.
    pub residual_scale: Option<f32>,
}

pub(super) struct Layer {
    /// Its number in the file. A network that is cut down lacks some.
    pub index: usize,
    pub mixer_norm: Norm,
    pub mixer: Box<dyn Mixer>,
    pub post_mixer_norm: Option<Norm>,
    pub feed_forward_norm: Norm,
    pub feed_forward: FeedForward,
    pub post_feed_forward_norm: Option<Norm>,
    pub output_scale: Option<Weight>,
}

impl Layers {
    /// The hidden states of the `wanted` rows, or else of all.
    pub fn forward<'g>(
        &self,
        input: Embedded<'_, 'g>,
        sequence: &mut Sequence<'g>,
        wanted: Option<Node<'g>>,
    ) -> Node<'g> {
        // Once the last layer with state has stored every token, only the wanted rows matter.
        let last_with_state = self.stack.iter().rposition(Layer::has_state);
        let mut x = input.rows;

        for (index, layer) in self.stack.iter().enumerate() {
            if Some(index) == last_with_state {
                sequence.wanted = wanted;
            }
            let change = layer.mixer.mix(layer.mixer_norm.apply(x), sequence);
            x = sequence.needed(x);
            x += scaled(normed(change, &layer.post_mixer_norm), self.residual_scale);

            let change = layer.feed_forward.apply(layer.feed_forward_norm.apply(x));
            x += scaled(normed(change, &layer.post_feed_forward_norm), self.residual_scale);

            if let Some(per_layer) = &input.per_layer {
                x += per_layer.change(layer.index, x, sequence);
            }
            if let Some(scale) = &layer.output_scale {
                x *= scale.tensor();
            }
        }
        x
    }
}

impl Layer {
    /// The plain layer, with a norm before each half and none after.
    pub fn read(
        layer: FamilyReader,
        mixer: impl Mixer + 'static,
        feed_forward: FeedForward,
    ) -> Result<Self> {
        Ok(Self {
            index: layer.index(),
            mixer_norm: Norm::read(layer, "attn_norm")?,
            mixer: Box::new(mixer),
            post_mixer_norm: None,
            feed_forward_norm: Norm::read(layer, "ffn_norm")?,
            feed_forward,
            post_feed_forward_norm: None,
            output_scale: None,
        })
    }

    fn has_state(&self) -> bool {
        !matches!(self.mixer.state(), LayerState::SharedKvCache { .. })
    }
}
