//! Gemma 3: most layers have a sliding window, and each half of a layer has a norm after it as well
//! as before. EmbeddingGemma is the same, but looks both ways.

use super::prelude::*;

pub(super) const PERIOD: usize = 6;

/// The 27B model scales its scores differently, and only its depth tells it from the others.
const LAYERS_OF_27B: usize = 62;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let mut full =
        AttentionSpec { sees_ahead: true, ..AttentionSpec::normed(model, RopePairs::Halves)? };
    if model.layers == LAYERS_OF_27B {
        full.scale = Some((model.count(HEADS)? as f32 / model.width as f32).sqrt());
    }
    let sliding = with_window(model, &full)?;
    let decoder =
        read_decoder(model, |layer| read_layer(layer, sliding.read_or(&full, layer, PERIOD)?))?;
    Ok(Decoder { sees_ahead: true, ..decoder })
}

pub(super) fn with_window(model: FamilyReader, full: &AttentionSpec) -> Result<AttentionSpec> {
    let rope = full.rope.as_ref().map(|rope| rope.for_window(model)).transpose()?;
    Ok(AttentionSpec { window: model.switch(WINDOW)?, rope, ..*full })
}

pub(super) fn read_decoder<'a>(
    model: FamilyReader<'a>,
    read_layer: impl FnMut(FamilyReader<'a>) -> Result<Layer>,
) -> Result<Decoder> {
    let mut decoder = Decoder::read(model, read_layer)?;
    decoder.inputs.scale = Some((model.width as f32).sqrt());
    decoder.head.cap = model.factor("final_logit_softcapping")?;
    Ok(decoder)
}

pub(super) fn read_layer(layer: FamilyReader, attention: Attention) -> Result<Layer> {
    let feed_forward = FeedForward::read_gated(layer, Activation::Gelu)?;
    Layer::read(layer, attention, feed_forward)?.with_post_norms(layer)
}
