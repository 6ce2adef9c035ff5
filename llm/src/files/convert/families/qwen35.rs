//! Qwen3.5, with experts or without.

use super::prelude::*;

pub(super) const QWEN35: Family = Family {
    model_types: &["qwen3_5", "qwen3_5_text", "qwen3_5_moe", "qwen3_5_moe_text"],
    architectures: &["qwen35", "qwen35moe"],
    settings,
    names: &[
        ("post_attention_layernorm", "post_attention_norm"),
        ("linear_attn.in_proj_qkv", "attn_qkv"),
        ("linear_attn.in_proj_z", "attn_gate"),
        ("linear_attn.in_proj_a", "ssm_alpha"),
        ("linear_attn.in_proj_b", "ssm_beta"),
        ("mlp.shared_expert.gate_proj", "ffn_gate_shexp"),
        ("mlp.shared_expert.up_proj", "ffn_up_shexp"),
        ("mlp.shared_expert.down_proj", "ffn_down_shexp"),
        ("mlp.shared_expert_gate", "ffn_gate_inp_shexp"),
    ],
    rearrange,
    ..USUAL
};

fn settings(it: &mut Settings) -> Result<()> {
    if it.config.has("num_experts") {
        it.architecture = "qwen35moe";
        it.experts(["num_experts", "num_experts_per_tok", "moe_intermediate_size"])?;
        let shared =
            it.size("expert_shared_feed_forward_length", "shared_expert_intermediate_size")?;
        it.defaults(json!({ "intermediate_size": shared }));
    }
    it.defaults(json!({ "partial_rotary_factor": 0.25, "full_attention_interval": 4 }));
    it.decoder()?;
    it.config.expect("attn_output_gate", &[true])?;
    it.config.expect("mlp_only_layers", &[[0u32; 0]])?;
    it.config.ignore(&["mtp_use_dedicated_embeddings"]);
    it.draft_layers = it.config.get("mtp_num_hidden_layers")?.unwrap_or(0);

    let mut interval = it.config.positive("full_attention_interval", None)?;
    if let Some(kinds) = it.layer_kinds("layer_types", ["linear_attention", "full_attention"])? {
        interval = it.period_of(&kinds)?;
    }
    let head = it.size("ssm.state_size", "linear_key_head_dim")?;
    it.config.expect("linear_value_head_dim", &[head])?;
    let heads = it.size("ssm.time_step_rank", "linear_num_value_heads")?;
    it.size("ssm.group_count", "linear_num_key_heads")?;
    it.size("ssm.conv_kernel", "linear_conv_kernel_dim")?;
    it.set("ssm.inner_size", heads.saturating_mul(head)).set("full_attention_interval", interval);
    rope::sections(it, [11, 11, 10])
}

/// On the hub, the value heads of one key head are neighbours. In GGUF, the key heads take turns.
fn rearrange(tensors: &mut Tensors) -> Result<()> {
    let (keys, heads) = (tensors.size("ssm.group_count"), tensors.size("ssm.time_step_rank"));
    let size = tensors.size("ssm.state_size");
    // The values are the last rows, `size` of them for each head.
    let order = |size: usize| {
        move |rows: usize| {
            let first = rows.checked_sub(heads.checked_mul(size)?)?;
            let from = |at: usize| {
                (at / size % keys * (heads / keys) + at / size / keys) * size + at % size
            };
            Some((0..first).chain((0..heads * size).map(|at| first + from(at))).collect())
        }
    };
    for module in ["attn_qkv", "attn_gate", "ssm_conv1d"] {
        tensors.reorder_outputs(module, &order(size))?;
    }
    for module in ["ssm_alpha", "ssm_beta", "ssm_a", "ssm_dt"] {
        tensors.reorder_outputs(module, &order(1))?;
    }
    tensors.reorder_inputs("ssm_out", &order(size))?;
    tensors.add_one_to_norms()
}
