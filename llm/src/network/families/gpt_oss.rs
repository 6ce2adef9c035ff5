//! gpt-oss: attention sinks, a window in every other layer, and experts with biases and bounds.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let model = model.with_aliases(&[("ffn_norm", "post_attention_norm")]);
    let mut full = AttentionSpec::new(model, RopePairs::Halves)?;
    // It was trained so, though GGUF has no key for it.
    full.rope.iter_mut().for_each(|rope| rope.rounds_ramp = false);
    let sliding = full.sliding(model)?;
    let experts = MoeSpec { activation: Activation::ClampedSwiglu, ..MoeSpec::USUAL };
    Decoder::read(model, |layer| {
        Layer::read(layer, sliding.read_or(&full, layer, 2)?, experts.read(layer)?)
    })
}
