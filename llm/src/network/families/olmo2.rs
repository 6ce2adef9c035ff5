//! OLMo 2 and 3: norms only after each half of a layer, and QK norms across all heads. OLMo 3 has a
//! window, with unscaled RoPE, in three layers of four.

use super::prelude::*;
use crate::network::rope::RopeScaling;

pub(super) fn describe(model: FamilyReader) -> Result<Decoder> {
    let full = AttentionSpec {
        qk_norm: QkNorm::Token,
        ..AttentionSpec::normed(model, RopePairs::Halves)?
    };
    let mut sliding = full.sliding(model)?;
    if let Some(rope) = &mut sliding.rope {
        (rope.scaling, rope.magnitude) = (RopeScaling::None, 1.0);
    }
    Decoder::read(model, |layer| {
        let attention = sliding.read_or(&full, layer, 4)?;
        Layer::without_norms(layer, attention, FeedForward::read(layer)?).with_post_norms(layer)
    })
}
