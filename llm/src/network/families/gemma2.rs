//! Gemma 2: Gemma 3 with soft-capped scores in place of QK norms, and a window in every other layer.

use super::gemma3;
use super::prelude::*;

/// The 27B model scales its scores differently, and only its depth tells it from the others.
const LAYERS_OF_27B: usize = 46;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let mut full = AttentionSpec::new(model, RopePairs::Halves)?;
    if model.layers == LAYERS_OF_27B {
        full.scale = Some((model.count(HEADS)? as f32 / model.width as f32).sqrt());
    }
    // The first files lack these keys.
    full.cap = model.factor("attn_logit_softcapping")?.or(Some(50.0));
    let mut sliding = full.sliding(model)?;
    sliding.window.get_or_insert(4096);
    let read_layer = |layer| gemma3::read_layer(layer, sliding.read_or(&full, layer, 2)?);
    let mut decoder = gemma3::read_decoder(model, read_layer)?;
    decoder.head.cap.get_or_insert(30.0);
    Ok(decoder)
}
