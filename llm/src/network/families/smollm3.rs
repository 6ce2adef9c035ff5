//! SmolLM3: every fourth layer has no positions, though no key says so.

use super::prelude::*;

pub(super) fn describe(model: Source) -> Result<Decoder> {
    let rotated = AttentionSpec::new(model, Pairs::Adjacent)?;
    let unrotated = AttentionSpec::unrotated(model)?;
    Decoder::read(model, |layer| {
        let attention = if layer.ends_period(4) { &unrotated } else { &rotated };
        Layer::read(layer, attention.read(layer)?, FeedForward::read(layer)?)
    })
}
