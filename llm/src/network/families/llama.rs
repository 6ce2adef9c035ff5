//! Llama, and the many models stored under its name: Mistral 7B, Mixtral, SmolLM2 and others.
//! ERNIE 4.5 is the same under a name of its own.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let attention = AttentionSpec::new(model, RopePairs::Adjacent)?;
    Decoder::read(model, |layer| Layer::read(layer, attention.read(layer)?, dense_or_moe(layer)?))
}
