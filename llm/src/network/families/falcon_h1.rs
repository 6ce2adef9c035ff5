//! Falcon-H1: attention and Mamba-2 side by side in every layer.

use siskin_ggml::Node;

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let model = model.with_aliases(&[("ffn_norm.weight", "ffn_norm")]);
    let attention = AttentionSpec::new(model, RopePairs::Halves)?;
    Decoder::read(model, |layer| {
        let both = Both(attention.read(layer)?, Mamba::read(layer)?);
        Layer::read(layer, both, FeedForward::read(layer)?)
    })
}

struct Both(Attention, Mamba);

impl Mixer for Both {
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g> {
        self.0.mix(h, sequence) + self.1.mix(h, sequence)
    }

    fn state(&self) -> LayerState {
        LayerState { recurrent: self.1.state().recurrent, ..self.0.state() }
    }
}
