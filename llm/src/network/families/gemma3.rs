//! Gemma 3: most layers have a sliding window, and each half of a layer has a norm after it as well
//! as before.

use super::prelude::*;

pub(super) const PATTERN: &str = "attention.sliding_window_pattern";

/// The 27B model scales its scores differently, and only its depth tells it from the others.
const LAYERS_OF_27B: usize = 62;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let mut full = AttentionSpec::normed(model, RopePairs::Halves)?;
    if model.layers == LAYERS_OF_27B {
        full.scale = Some((model.count(HEADS)? as f32 / model.width as f32).sqrt());
    }
    let sliding = with_window(model, &full)?;
    read_decoder(model, |layer| {
        let slides = sliding.window.is_some() && slides(layer)?;
        read_layer(layer, if slides { &sliding } else { &full })
    })
}

/// The pattern is a flag for each layer, or the period of the layers that do not slide.
pub(super) fn slides(layer: FamilyReader) -> Result<bool> {
    if layer.is_list(PATTERN) {
        Ok(layer.get(PATTERN)? == Some(true))
    } else {
        Ok(!layer.ends_period(layer.get(PATTERN)?.unwrap_or(6)))
    }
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

pub(super) fn read_layer(layer: FamilyReader, attention: &AttentionSpec) -> Result<Layer> {
    let feed_forward = FeedForward::read_gated(layer, Activation::Gelu)?;
    Ok(Layer {
        post_mixer_norm: Some(Norm::read(layer, "post_attention_norm")?),
        post_feed_forward_norm: Some(Norm::read(layer, "post_ffw_norm")?),
        ..Layer::read(layer, attention.read(layer)?, feed_forward)?
    })
}
