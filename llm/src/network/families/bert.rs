//! BERT and XLM-RoBERTa: learned positions, and a layer norm after each sum. Nomic's has RoPE and
//! SwiGLU instead.

use super::prelude::*;
use crate::network::inputs::TokenTypes;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let model = model.with_centred_norms().with_biases();
    let mut decoder = read(model, AttentionSpec::without_rope(model)?, |layer| {
        FeedForward::read_ungated(layer, Activation::ExactGelu)
    })?;
    let positions = model.matrix("position_embd.weight", &[model.trained_context, model.width])?;
    decoder.inputs.position_embedding = Some(positions);
    Ok(decoder)
}

pub(super) fn describe_nomic(model: FamilyReader) -> Result<Decoder> {
    let model = model.with_centred_norms();
    read(model, AttentionSpec::new(model, RopePairs::Halves)?, FeedForward::read)
}

fn read(
    model: FamilyReader,
    attention: AttentionSpec,
    feed_forward: fn(FamilyReader) -> Result<FeedForward>,
) -> Result<Decoder> {
    let mut decoder = Decoder::read(model, |layer| {
        Ok(Layer {
            mixer_sum_norm: Some(Norm::read(layer, "attn_output_norm")?),
            feed_forward_sum_norm: Some(Norm::read(layer, "layer_output_norm")?),
            ..Layer::without_norms(layer, attention.read(layer)?, feed_forward(layer)?)
        })
    })?;
    decoder.inputs.types = TokenTypes::read(model)?;
    decoder.inputs.norm = Some(Norm::read(model, "token_embd_norm")?);
    Ok(decoder)
}
