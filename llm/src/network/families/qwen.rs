//! Qwen2 has biases on its queries, keys and values. Qwen3 has norms there instead, and may have
//! experts.

use super::prelude::*;

pub(super) fn describe_2(model: Source) -> Result<Decoder> {
    describe(model, AttentionSpec::new(model, Pairs::Halves)?, FeedForward::read)
}

pub(super) fn describe_3(model: Source) -> Result<Decoder> {
    describe(model, AttentionSpec::normed(model, Pairs::Halves)?, FeedForward::read)
}

pub(super) fn describe_3_moe(model: Source) -> Result<Decoder> {
    describe(model, AttentionSpec::normed(model, Pairs::Halves)?, FeedForward::read_experts)
}

fn describe(
    model: Source,
    attention: AttentionSpec,
    feed_forward: fn(Source) -> Result<FeedForward>,
) -> Result<Decoder> {
    Decoder::read(model, |layer| Layer::read(layer, attention.read(layer)?, feed_forward(layer)?))
}
