//! Ministral 3: YaRN with settings of its own, and queries that grow with their position.

use super::prelude::*;
use crate::network::attention::Temperature;
use crate::network::rope::{RopeScaling, original_context, yarn_gain};

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let mut attention = AttentionSpec::new(model, RopePairs::Adjacent)?;
    if let Some(rope) = &mut attention.rope
        && let RopeScaling::Yarn { factor, fast, slow, .. } = &mut rope.scaling
    {
        *fast = model.factor("rope.scaling.yarn_beta_fast")?.unwrap_or(*fast);
        *slow = model.factor("rope.scaling.yarn_beta_slow")?.unwrap_or(*slow);
        if let Some(strength) = model.factor("rope.scaling.yarn_log_multiplier")? {
            rope.magnitude /= yarn_gain(*factor, strength);
        }
    }
    if let Some(strength) = model.factor("attention.temperature_scale")? {
        attention.temperature = Some(Temperature { strength, period: original_context(model)? });
    }
    Decoder::read(model, |layer| {
        Layer::read(layer, attention.read(layer)?, FeedForward::read(layer)?)
    })
}
