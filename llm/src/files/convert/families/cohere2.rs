//! Cohere 2.

use super::prelude::*;

pub(super) const COHERE2: Family =
    Family { model_types: &["cohere2"], architectures: &["cohere2"], settings, ..USUAL };

fn settings(it: &mut Settings) -> Result<()> {
    it.config.expect("hidden_act", &["silu"])?;
    it.config.expect("rotary_pct", &[1.0])?;
    it.config.expect("position_embedding_type", &["rope_gptj"])?;
    it.config.expect("order_of_interleaved_layers", &["local_attn_first"])?;
    for key in ["use_gated_activation", "use_parallel_block", "use_embedding_sharing"] {
        it.config.expect(key, &[true])?;
    }
    it.config.ignore(&["use_parallel_embedding"]);
    it.synonym("sliding_window_pattern", "layer_switch")?;
    it.sizes()?;
    it.size("feed_forward_length", "intermediate_size")?;
    it.factor("attention.layer_norm_epsilon", "layer_norm_eps")?;
    it.factor("logit_scale", "logit_scale")?;
    if !it.window(4)? {
        return Err(it.config.inexpressible("a Cohere 2 with no sliding window"));
    }
    rope::describe(it)
}
