//! SmolLM3: every fourth layer has no RoPE, though no key says so.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let with_rope = AttentionSpec::new(model, RopePairs::Adjacent)?;
    let without_rope = AttentionSpec::without_rope(model)?;
    Decoder::read(model, |layer| {
        let attention = if layer.ends_period(4) { &without_rope } else { &with_rope };
        Layer::read(layer, attention.read(layer)?, FeedForward::read(layer)?)
    })
}
