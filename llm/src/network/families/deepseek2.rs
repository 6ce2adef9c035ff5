//! DeepSeek V2 and V3, and those stored under their name: latent attention, and experts after the
//! first layers.

use super::prelude::*;
use crate::network::draft_head::DraftHead;
use crate::network::latent_attention::LatentAttention;

pub(super) fn describe<'a>(model: FamilyReader<'a>) -> Result<Decoder> {
    if model.factor("attention.temperature_scale")?.is_some() {
        return Err(model.unsupported("latent attention with a temperature"));
    }
    let dense_layers = model.switch("leading_dense_block_count")?.unwrap_or(0);
    // Files that lack the key for the gating have a softmax, unless their router has a bias.
    let is_biased = model.layer(dense_layers).has("exp_probs_b.bias");
    let gating = if is_biased { Gating::Sigmoid } else { Gating::Softmax };
    let experts = MoeSpec { routing: Routing { gating, normalises: false }, ..MoeSpec::USUAL };
    let read_layer = |layer: FamilyReader<'a>| {
        let is_dense = layer.index() < dense_layers;
        let feed_forward = if is_dense { FeedForward::read(layer) } else { experts.read(layer) };
        Layer::read(layer, LatentAttention::read(layer)?, feed_forward?)
    };
    DraftHead::read_decoder(model, read_layer, read_layer)
}
