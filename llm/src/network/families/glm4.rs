//! GLM-4: a fused feed-forward, and a norm after each half of a layer as well as before.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    // The models that also see have sections, and their files pair the halves of a head.
    let has_sections = model.is_list("rope.dimension_sections");
    let pairs = if has_sections { RopePairs::Halves } else { RopePairs::Adjacent };
    let attention = AttentionSpec::new(model, pairs)?;
    Decoder::read(without_draft_layers(model)?, |layer| {
        Layer::read(
            layer,
            attention.read(layer)?,
            FeedForward::read_fused(layer, Activation::Silu)?,
        )?
        .with_post_norms(layer)
    })
}
