//! LFM2: in most layers, a short gated convolution stands in for attention. It may have experts.

use siskin_ggml::Node;

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let model = model.with_aliases(&[("output_norm", "token_embd_norm")]);
    let mut attention = AttentionSpec::normed(model, RopePairs::Halves)?;
    attention.window = model.switch(WINDOW)?;
    let dense_layers = model.switch("leading_dense_block_count")?.unwrap_or(0);
    Decoder::read(model, |layer| {
        let is_dense = layer.index() < dense_layers;
        let feed_forward = if is_dense { FeedForward::read(layer) } else { dense_or_moe(layer) }?;
        match layer.get(KV_HEADS)? {
            Some(0usize) => Layer::read(layer, Convolution::read(layer)?, feed_forward),
            _ => Layer::read(layer, attention.read(layer)?, feed_forward),
        }
    })
}

struct Convolution {
    width: usize,
    taps: usize,
    input: Linear,
    kernel: Weight,
    output: Linear,
}

impl Convolution {
    fn read(layer: FamilyReader) -> Result<Self> {
        let (width, taps) = (layer.width, layer.count("shortconv.l_cache")?);
        Ok(Self {
            width,
            taps,
            input: Linear::read(layer, "shortconv.in_proj", product(3, width), width)?,
            kernel: layer.floats("shortconv.conv.weight", &[width, taps])?,
            output: Linear::read(layer, "shortconv.out_proj", width, width)?,
        })
    }
}

impl Mixer for Convolution {
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g> {
        let [gate_in, gate_out, signal] = split(self.input.apply(h), [self.width; 3]);
        let mixed = gate_out * (gate_in * signal).causal_conv(self.kernel.tensor());
        self.output.apply(sequence.needed(mixed))
    }

    fn state(&self) -> LayerState {
        LayerState::recurrent(self.width * (self.taps - 1))
    }
}
