//! Hunyuan without experts: the QK norms come after RoPE.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let mut attention = AttentionSpec::normed(model, RopePairs::Halves)?;
    attention.qk_norm = QkNorm::HeadAfterRope;
    Decoder::read(model, |layer| {
        Layer::read(layer, attention.read(layer)?, FeedForward::read(layer)?)
    })
}
