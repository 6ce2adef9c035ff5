//! Qwen2 has biases on its queries, keys and values. Qwen3 has norms there instead, and may have
//! experts.

use super::prelude::*;

pub(super) fn describe_2(model: FamilyReader) -> Result<Decoder> {
    describe(model, AttentionSpec::new(model, RopePairs::Halves)?, FeedForward::read)
}

pub(super) fn describe_3(model: FamilyReader) -> Result<Decoder> {
    describe(model, AttentionSpec::normed(model, RopePairs::Halves)?, FeedForward::read)
}

pub(super) fn describe_3_moe(model: FamilyReader) -> Result<Decoder> {
    describe(model, AttentionSpec::normed(model, RopePairs::Halves)?, |layer| {
        MoeSpec::USUAL.read(layer)
    })
}

fn describe(
    model: FamilyReader,
    attention: AttentionSpec,
    feed_forward: fn(FamilyReader) -> Result<FeedForward>,
) -> Result<Decoder> {
    Decoder::read(model, |layer| Layer::read(layer, attention.read(layer)?, feed_forward(layer)?))
}
