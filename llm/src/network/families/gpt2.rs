//! GPT-2: learned positions, layer norms, biases everywhere, and no gate.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let model = model.with_centred_norms().with_biases();
    let attention = AttentionSpec::without_rope(model)?;
    let positions = model.table("position_embd.weight", &[model.trained_context, model.width])?;
    let mut decoder = Decoder::read(model, |layer| {
        Layer::read(
            layer,
            attention.read(layer)?,
            FeedForward::read_ungated(layer, Activation::Gelu)?,
        )
    })?;
    decoder.inputs.position_embedding = Some(positions);
    Ok(decoder)
}
