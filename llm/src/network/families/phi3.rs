//! Phi-3 and Phi-4: fused matrices. As in llama.cpp, the file's sliding window is ignored.

use super::prelude::*;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let attention = AttentionSpec::new(model, RopePairs::Halves)?;
    Decoder::read(model, |layer| {
        Layer::read(
            layer,
            attention.read(layer)?,
            FeedForward::read_fused(layer, Activation::Silu)?,
        )
    })
}
