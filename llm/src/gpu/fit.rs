//! How many layers a GPU has room for.
//!
//! As in llama.cpp, the last layers go first, and the head counts as one more that goes last.

use crate::network::NetworkSpec;

/// The KV cache grows with use, so room is left for no more than this many tokens.
const RESERVED_TOKENS: usize = 8192;

/// The intermediates that are alive at once, in rows as wide as the model, for each token.
const ARENA_ROWS: u64 = 24;

/// Packing pads the weights, and the driver needs memory of its own.
const USABLE_PERCENT: u64 = 92;

pub(super) fn layers_that_fit(spec: &NetworkSpec, memory_bytes: u64, batch_size: usize) -> usize {
    let tokens = spec.context_size.min(RESERVED_TOKENS);
    let arena = (ARENA_ROWS * 4 * spec.width as u64).saturating_mul(batch_size.min(tokens) as u64);
    let (layers, head) = spec.bytes_by_layer();
    let with_state = layers.iter().zip(spec.layer_states());
    let parts = with_state
        .map(|(weights, state)| weights.saturating_add(state.bytes(tokens, spec.cache_types)));

    let mut room = (memory_bytes / 100 * USABLE_PERCENT).saturating_sub(arena);
    let fits = |&bytes: &u64| room.checked_sub(bytes).map(|left| room = left).is_some();
    parts.rev().chain([head]).take_while(fits).count()
}

/// What to try after so many layers have run out of memory.
pub(crate) fn fewer_layers(layers: usize) -> usize {
    layers * 3 / 4
}

#[cfg(test)]
mod tests {
    use siskin_ggml::Gguf;
    use siskin_tests::TinyModel;

    use super::*;

    #[test]
    fn layers_need_room_beside_their_weights() {
        let file = Gguf::open(TinyModel::new("smollm3", 1).save()).unwrap();
        let fit = |tokens, bytes| {
            layers_that_fit(&NetworkSpec::read(&file, Some(tokens)).unwrap(), bytes, 8)
        };
        let weights = NetworkSpec::read(&file, None).unwrap().weight_bytes();
        assert_eq!([0, 2 * weights, u64::MAX].map(|bytes| fit(8, bytes)), [0, 5, 5]);
        assert!((1..5).contains(&fit(8, weights)));
        assert!(fit(8192, 2 * weights) < 4, "a long KV cache takes the place of layers");
    }
}
