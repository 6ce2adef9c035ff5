//! Cohere 2: both halves of a layer read one layer norm. Three layers of four slide, and only those
//! have RoPE.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let model = model.with_centred_norms();
    let full = AttentionSpec::without_rope(model)?;
    let mut sliding = AttentionSpec::new(model, RopePairs::Adjacent)?.sliding(model)?;
    sliding.window = Some(model.count(WINDOW)?);
    let mut decoder = Decoder::read(model, |layer| {
        Ok(Layer {
            mixer_norm: Some(Norm::read(layer, "attn_norm")?),
            is_parallel: true,
            ..Layer::without_norms(
                layer,
                sliding.read_or(&full, layer, 4)?,
                FeedForward::read(layer)?,
            )
        })
    })?;
    decoder.head.scale = model.factor("logit_scale")?;
    Ok(decoder)
}
