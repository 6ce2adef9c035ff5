//! Gemma 4: Gemma 3 with smaller heads in sliding layers, last layers that read the keys and values
//! of earlier ones, and an input of its own for each layer.

use super::gemma3;
use super::prelude::*;
use crate::network::per_layer_inputs::PerLayerInputs;
use crate::network::rope::rotated_size;

const SHARED_LAYERS: &str = "attention.shared_kv_layers";
const OUTPUT_SCALE: &str = "layer_output_scale.weight";

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    if model.layer(0).has("ffn_gate_inp.weight") {
        return Err(model.unsupported("Gemma 4 with experts"));
    }
    if !model.is_list(gemma3::PATTERN) {
        return Err(model.missing(gemma3::PATTERN));
    }
    let normed = AttentionSpec::normed(model, RopePairs::Halves)?;
    let full = AttentionSpec { scale: Some(1.0), unit_values: true, ..normed };
    let mut sliding = gemma3::with_window(model, &full)?;
    sliding.window = Some(model.count(WINDOW)?);
    sliding.head_size = model.count("attention.key_length_swa")?;
    if let Some(rope) = &mut sliding.rope {
        rope.size = rotated_size(model, "rope.dimension_count_swa", sliding.head_size)?;
    }

    let shared = model.switch(SHARED_LAYERS)?.unwrap_or(0);
    // For each kind of layer, the last that has a cache of its own.
    let (mut last_full, mut last_sliding) = (None, None);
    let mut decoder = gemma3::read_decoder(model, |layer| {
        let (mut attention, last_of_kind) = match gemma3::slides(layer)? {
            true => (sliding.clone(), &mut last_sliding),
            false => (full.clone(), &mut last_full),
        };
        if layer.index() + shared < model.layers {
            *last_of_kind = Some(layer.index());
        } else {
            let owner = last_of_kind.ok_or_else(|| model.impossible(SHARED_LAYERS, shared))?;
            attention.kv_cache_of = Some(owner);
        }
        let output_scale = layer.has(OUTPUT_SCALE).then(|| layer.floats(OUTPUT_SCALE, &[1]));
        Ok(Layer {
            output_scale: output_scale.transpose()?,
            ..gemma3::read_layer(layer, &attention)?
        })
    })?;

    let input_size = model.switch("embedding_length_per_layer_input")?;
    decoder.inputs.per_layer =
        input_size.map(|size| PerLayerInputs::read(model, size)).transpose()?;
    Ok(decoder)
}
