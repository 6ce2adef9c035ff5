//! Ministral 3: YaRN with settings of its own, and queries that grow with their position.

use super::prelude::*;
use crate::network::attention::Temperature;
use crate::network::rope::original_context;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let mut attention = AttentionSpec::new(model, RopePairs::Adjacent)?;
    if let Some(rope) = &mut attention.rope
        && let Some(strength) = model.factor("rope.scaling.yarn_log_multiplier")?
    {
        rope.magnitude /= rope.scaling.gain(strength);
    }
    if let Some(strength) = model.factor("attention.temperature_scale")? {
        attention.temperature = Some(Temperature { strength, period: original_context(model)? });
    }
    Decoder::read(model, |layer| {
        Layer::read(layer, attention.read(layer)?, FeedForward::read(layer)?)
    })
}
