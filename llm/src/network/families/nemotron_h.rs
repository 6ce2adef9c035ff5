//! Nemotron-H: each layer is Mamba-2, attention without RoPE, or a feed-forward with a squared ReLU.

use super::prelude::*;
use crate::network::feed_forward::HIDDEN;

const EXPERTS: MoeSpec = MoeSpec {
    activation: Activation::SquaredRelu,
    is_gated: false,
    routing: Routing { gating: Gating::Sigmoid, normalises: false },
};

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let attention = AttentionSpec::without_rope(model)?;
    Decoder::read(without_draft_layers(model)?, |layer| {
        let norm = Some(Norm::read(layer, "attn_norm")?);
        let empty = Layer { index: layer.index(), ..Layer::default() };
        if layer.switch(HIDDEN)?.is_some() {
            return Ok(Layer {
                feed_forward_norm: norm,
                feed_forward: Some(feed_forward(layer)?),
                ..empty
            });
        }
        let mixer: Box<dyn Mixer> = match layer.switch(KV_HEADS)? {
            Some(_) => Box::new(attention.read(layer)?),
            None => Box::new(Mamba::read(layer)?),
        };
        Ok(Layer { mixer_norm: norm, mixer: Some(mixer), ..empty })
    })
}

/// The routed experts of the largest models work on narrower rows.
fn feed_forward(layer: FamilyReader) -> Result<FeedForward> {
    if layer.switch("expert_count")?.is_none() {
        return FeedForward::read_ungated(layer, Activation::SquaredRelu);
    }
    let Some(latent) = layer.switch("moe_latent_size")? else { return EXPERTS.read(layer) };
    let down = Linear::read(layer, "ffn_latent_down", latent, layer.width)?;
    let up = Linear::read(layer, "ffn_latent_up", layer.width, latent)?;
    let experts = EXPERTS.read_experts(layer, latent)?;
    EXPERTS.with_shared(layer, FeedForward::new(move |h| up.apply(experts.apply(down.apply(h), h))))
}
