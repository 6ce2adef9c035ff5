//! ModernBERT: RoPE, a window in all but every third layer, and GeGLU.

use super::prelude::*;
use crate::network::attention::WINDOW_PATTERN;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let model = model.with_centred_norms();
    let full = AttentionSpec::new(model, RopePairs::Halves)?;
    let (sliding, period) = (full.sliding(model)?, model.count_opt(WINDOW_PATTERN)?.unwrap_or(3));
    let activation = match model.get("hidden_activation")? {
        None | Some("gelu") => Activation::ExactGelu,
        Some("silu" | "swish") => Activation::Silu,
        Some(other) => return Err(model.unsupported(format!("the activation {other:?}"))),
    };
    let mut decoder = Decoder::read(model, |layer| {
        let attention = if layer.index().is_multiple_of(period) { &full } else { &sliding };
        let feed_forward = FeedForward::read_fused(layer, activation)?;
        Ok(Layer {
            // The embedding's norm serves the first layer.
            mixer_norm: (layer.index() > 0).then(|| Norm::read(layer, "attn_norm")).transpose()?,
            feed_forward_norm: Some(Norm::read(layer, "ffn_norm")?),
            ..Layer::without_norms(layer, attention.read(layer)?, feed_forward)
        })
    })?;
    decoder.inputs.norm = Some(Norm::read(model, "token_embd_norm")?);
    Ok(decoder)
}
