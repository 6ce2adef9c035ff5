//! Gemma 4: Gemma 3 with smaller heads in sliding layers, last layers that read the keys and values
//! of earlier ones, and an input of its own for each layer. Some have experts too.

use super::gemma3;
use super::prelude::*;
use crate::network::attention::{WINDOW_PATTERN, slides};
use crate::network::parts::normed;
use crate::network::per_layer_inputs::PerLayerInputs;
use crate::network::rope::rotated_size;

const SHARED_LAYERS: &str = "attention.shared_kv_layers";

/// The widths of E2B and E4B, which read a picture as they do a text. GGUF has no key for that.
const CAUSAL_WIDTHS: [usize; 2] = [1536, 2560];

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    if !model.is_list(WINDOW_PATTERN) {
        return Err(model.missing(WINDOW_PATTERN));
    }
    let plain = AttentionSpec::normed(model, RopePairs::Halves)?;
    let full = AttentionSpec { scale: Some(1.0), unit_values: true, ..plain };
    let mut sliding = gemma3::with_window(model, &full)?;
    sliding.window = Some(model.count(WINDOW)?);
    sliding.sees_ahead = model
        .get("attention.bidirectional_pictures")?
        .unwrap_or(!CAUSAL_WIDTHS.contains(&model.width));
    sliding.head_size = model.count("attention.key_length_swa")?;
    if let Some(rope) = &mut sliding.rope {
        rope.size = rotated_size(model, "rope.dimension_count_swa", sliding.head_size)?;
    }

    let shared = model.switch(SHARED_LAYERS)?.unwrap_or(0);
    // For each kind of layer, the last that has a cache of its own.
    let (mut last_full, mut last_sliding) = (None, None);
    let mut decoder = gemma3::read_decoder(model, |layer| {
        let (mut attention, last_of_kind) = match slides(layer, gemma3::PERIOD)? {
            true => (sliding.clone(), &mut last_sliding),
            false => (full.clone(), &mut last_full),
        };
        if layer.index() + shared < model.layers {
            *last_of_kind = Some(layer.index());
        } else {
            let owner = last_of_kind.ok_or_else(|| model.impossible(SHARED_LAYERS, shared))?;
            attention.kv_cache_of = Some(owner);
        }
        let output_scale = layer.floats_opt("layer_output_scale.weight", &[1])?;
        let read = Layer { output_scale, ..gemma3::read_layer(layer, attention.read(layer)?)? };
        if layer.has("ffn_gate_inp.weight") { with_experts(read, layer) } else { Ok(read) }
    })?;

    decoder.sees_ahead = sliding.sees_ahead;
    let input_size = model.switch("embedding_length_per_layer_input")?;
    decoder.inputs.per_layer =
        input_size.map(|size| PerLayerInputs::read(model, size)).transpose()?;
    Ok(decoder)
}

/// The experts work beside the dense feed-forward, and each of the two has norms of its own.
fn with_experts(mut read: Layer, layer: FamilyReader) -> Result<Layer> {
    let spec = MoeSpec { activation: Activation::Gelu, ..MoeSpec::USUAL };
    let (experts, epsilon) = (spec.read_experts(layer, layer.width)?, layer.epsilon()?);
    let router_gain = layer.floats("ffn_gate_inp.scale", &[layer.width])?;
    let router_scale = (layer.width as f32).sqrt().recip();
    let norm = |name| Norm::read(layer, name);
    let (before, after) = (norm("pre_ffw_norm_2")?, norm("post_ffw_norm_2")?);
    let (before_dense, after_dense) = (read.feed_forward_norm.take(), norm("post_ffw_norm_1")?);
    read.feed_forward = read.feed_forward.map(|dense| {
        FeedForward::new(move |x| {
            let routed = x.rms_norm(epsilon) * router_gain.tensor() * router_scale;
            after_dense.apply(dense.apply(normed(x, &before_dense)))
                + after.apply(experts.apply(before.apply(x), routed))
        })
    });
    Ok(read)
}
