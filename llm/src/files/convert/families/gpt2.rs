//! GPT-2.

use super::prelude::*;

pub(super) const GPT2: Family = Family {
    model_types: &["gpt2"],
    architectures: &["gpt2"],
    is_lenient: true,
    settings,
    names: &[
        ("ln_1", "attn_norm"),
        ("attn.c_attn", "attn_qkv"),
        ("attn.c_proj", "attn_output"),
        ("ln_2", "ffn_norm"),
        ("mlp.c_fc", "ffn_up"),
        ("mlp.c_proj", "ffn_down"),
    ],
    rearrange,
    ..USUAL
};

fn settings(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "layer_norm_epsilon": 1e-5, "n_positions": 1024 }));
    it.config.expect("activation_function", &["gelu_new", "gelu_pytorch_tanh", "gelu_fast"])?;
    it.config.expect("scale_attn_weights", &[true])?;
    it.config.expect("scale_attn_by_inverse_layer_idx", &[false])?;
    it.config.ignore(&["n_ctx", "reorder_and_upcast_attn"]);
    it.factor("attention.layer_norm_epsilon", "layer_norm_epsilon")?;
    it.size("context_length", "n_positions")?;
    it.layers = it.size("block_count", "n_layer")?;
    it.width = it.size("embedding_length", "n_embd")?;
    it.heads = it.size("attention.head_count", "n_head")?;
    if !it.width.is_multiple_of(it.heads) {
        return Err(it.config.blame(invalid("n_head must divide n_embd")));
    }
    (it.kv_heads, it.tied) = (it.heads, it.tied.or(Some(true)));
    it.defaults(json!({ "n_inner": it.width.checked_mul(4) }));
    it.size("feed_forward_length", "n_inner").map(drop)
}

/// The hub has a layer's matrices as (inputs, outputs).
fn rearrange(tensors: &mut Tensors) -> Result<()> {
    let matrices = ["attn_qkv.weight", "attn_output.weight", "ffn_up.weight", "ffn_down.weight"];
    tensors.edit_where(|role| matrices.contains(&role), Lazy::transposed)
}
