//! EXAONE 4: norms only after each half of a layer. Where some layers slide, only those have RoPE.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let mut full = AttentionSpec::normed(model, RopePairs::Halves)?;
    let sliding = full.sliding(model)?;
    full.rope.take_if(|_| sliding.window.is_some());
    Decoder::read(without_draft_layers(model)?, |layer| {
        let attention = sliding.read_or(&full, layer, 4)?;
        Layer::without_norms(layer, attention, FeedForward::read(layer)?).with_post_norms(layer)
    })
}
