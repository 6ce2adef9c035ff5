//! Llama, and the many models stored under its name: Mistral 7B, Mixtral, SmolLM2 and others.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let attention = AttentionSpec::new(model, RopePairs::Adjacent)?;
    let feed_forward = match model.switch("expert_count")? {
        Some(_) => FeedForward::read_moe,
        None => FeedForward::read,
    };
    Decoder::read(model, |layer| Layer::read(layer, attention.read(layer)?, feed_forward(layer)?))
}
