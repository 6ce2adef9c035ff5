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

/// A mixer and then a feed-forward, each with a norm before it or after it or both. Some families'
/// layers have only one of the two.
#[derive(Default)]
pub(super) struct Layer {
    /// Its number in the file. A network that is cut down lacks some.
    pub index: usize,
    pub mixer_norm: Option<Norm>,
    pub mixer: Option<Box<dyn Mixer>>,
    pub post_mixer_norm: Option<Norm>,
    pub feed_forward_norm: Option<Norm>,
    pub feed_forward: Option<FeedForward>,
    pub post_feed_forward_norm: Option<Norm>,
    /// These two are of the residual stream itself, after each half has added to it.
    pub mixer_sum_norm: Option<Norm>,
    pub feed_forward_sum_norm: Option<Norm>,
    /// The feed-forward reads what the mixer reads, and not its result.
    pub is_parallel: bool,
    pub output_scale: Option<Weight>,
}

impl Layers {
    pub fn read<'a>(
        model: FamilyReader<'a>,
        read_layer: impl FnMut(FamilyReader<'a>) -> Result<Layer>,
    ) -> Result<Self> {
        let layers = (0..model.layers).map(|index| model.layer(index));
        Ok(Self { stack: layers.map(read_layer).collect::<Result<_>>()?, residual_scale: None })
    }

    /// The hidden states of the `wanted` rows, or else of all.
    pub fn forward<'g>(
        &self,
        input: Embedded<'_, 'g>,
        sequence: &mut Sequence<'g>,
        wanted: Option<Node<'g>>,
    ) -> Node<'g> {
        let pictures = input.pictures;
        self.forward_with(input, sequence, wanted, &mut |layer, x| match pictures {
            Some(pictures) if layer + 1 < self.stack.len() => pictures.add_after(layer, x),
            _ => x,
        })
    }

    /// The same, with `after` given each layer's number and its result, which it may change.
    pub fn forward_with<'g>(
        &self,
        input: Embedded<'_, 'g>,
        sequence: &mut Sequence<'g>,
        wanted: Option<Node<'g>>,
        after: &mut dyn FnMut(usize, Node<'g>) -> Node<'g>,
    ) -> Node<'g> {
        // Once the last layer with state has stored every token, only the wanted rows matter.
        let last_with_state = self.stack.iter().rposition(|layer| !layer.state().is_empty());
        let mut x = input.rows;

        for (index, layer) in self.stack.iter().enumerate() {
            if Some(index) == last_with_state {
                sequence.wanted = wanted;
            }
            let h = normed(x, &layer.mixer_norm);
            if let Some(mixer) = &layer.mixer {
                let change = mixer.mix(h, sequence);
                x = sequence.needed(x);
                x += scaled(normed(change, &layer.post_mixer_norm), self.residual_scale);
                x = normed(x, &layer.mixer_sum_norm);
            }
            if let Some(feed_forward) = &layer.feed_forward {
                let h = if layer.is_parallel { sequence.needed(h) } else { x };
                let change = feed_forward.apply(normed(h, &layer.feed_forward_norm));
                x += scaled(normed(change, &layer.post_feed_forward_norm), self.residual_scale);
                x = normed(x, &layer.feed_forward_sum_norm);
            }
            if let Some(per_layer) = &input.per_layer {
                x += per_layer.change(layer.index, x, sequence);
            }
            if let Some(scale) = &layer.output_scale {
                x *= scale.tensor();
            }
            x = after(index, x);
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
            mixer_norm: Some(Norm::read(layer, "attn_norm")?),
            feed_forward_norm: Some(Norm::read(layer, "ffn_norm")?),
            ..Self::without_norms(layer, mixer, feed_forward)
        })
    }

    pub fn without_norms(
        layer: FamilyReader,
        mixer: impl Mixer + 'static,
        feed_forward: FeedForward,
    ) -> Self {
        Self {
            index: layer.index(),
            mixer: Some(Box::new(mixer)),
            feed_forward: Some(feed_forward),
            ..Self::default()
        }
    }

    /// The same, with a norm after each half.
    pub fn with_post_norms(self, layer: FamilyReader) -> Result<Self> {
        Ok(Self {
            post_mixer_norm: Some(Norm::read(layer, "post_attention_norm")?),
            post_feed_forward_norm: Some(Norm::read(layer, "post_ffw_norm")?),
            ..self
        })
    }

    pub fn state(&self) -> LayerState {
        self.mixer.as_ref().map(|mixer| mixer.state()).unwrap_or_default()
    }
}
