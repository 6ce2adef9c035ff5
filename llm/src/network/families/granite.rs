//! Granite: Llama with four multipliers.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let mut attention = match model.get("rope.scaling.finetuned")? {
        Some(false) => AttentionSpec::without_rope(model)?,
        _ => AttentionSpec::new(model, RopePairs::Adjacent)?,
    };
    attention.scale = model.factor("attention.scale")?;
    let read_layer = |layer| Layer::read(layer, attention.read(layer)?, FeedForward::read(layer)?);
    let mut decoder = Decoder::read(model, read_layer)?;
    decoder.inputs.scale = model.factor("embedding_scale")?;
    decoder.layers.residual_scale = model.factor("residual_scale")?;
    decoder.head.scale = model.factor("logit_scale")?.map(f32::recip);
    Ok(decoder)
}
