//! Granite: Llama with four multipliers. It may have experts, and Mamba-2 in most layers.

use super::prelude::*;

pub(super) fn describe<'a>(model: FamilyReader<'a>) -> Result<Decoder> {
    let mut attention = match model.get("rope.scaling.finetuned")? {
        Some(false) => AttentionSpec::without_rope(model)?,
        _ => AttentionSpec::new(model, RopePairs::Adjacent)?,
    };
    attention.scale = model.factor("attention.scale")?;
    let read_layer = |layer: FamilyReader<'a>| match layer.get(KV_HEADS)? {
        Some(0usize) => Layer::read(layer, Mamba::read(layer)?, dense_or_moe(layer)?),
        _ => Layer::read(layer, attention.read(layer)?, dense_or_moe(layer)?),
    };
    let mut decoder = Decoder::read(model, read_layer)?;
    decoder.inputs.scale = model.factor("embedding_scale")?;
    decoder.layers.residual_scale = model.factor("residual_scale")?;
    decoder.head.scale = model.factor("logit_scale")?.map(f32::recip);
    // Rotated products raise the perplexity of the 350M model, which has no Mamba, by 0.4%.
    decoder.is_sensitive = decoder.layers.stack.iter().all(|it| it.state().recurrent.is_none());
    Ok(decoder)
}
