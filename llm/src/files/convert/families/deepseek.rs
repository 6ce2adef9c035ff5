//! DeepSeek V2 and V3.

use super::prelude::*;

pub(super) const DEEPSEEK: Family = Family {
    model_types: &["deepseek_v2", "deepseek_v3"],
    architectures: &["deepseek2"],
    settings,
    names: &[
        ("self_attn.q_a_proj", "attn_q_a"),
        ("self_attn.q_a_layernorm", "attn_q_a_norm"),
        ("self_attn.q_b_proj", "attn_q_b"),
        ("self_attn.kv_a_proj_with_mqa", "attn_kv_a_mqa"),
        ("self_attn.kv_a_layernorm", "attn_kv_a_norm"),
        ("self_attn.kv_b_proj", "attn_kv_b"),
        ("eh_proj", "nextn.eh_proj"),
        ("enorm", "nextn.enorm"),
        ("hnorm", "nextn.hnorm"),
        ("embed_tokens", "nextn.embed_tokens"),
        ("shared_head.norm", "nextn.shared_head_norm"),
        ("shared_head.head", "nextn.shared_head_head"),
    ],
    rearrange,
    ..USUAL
};

fn settings(it: &mut Settings) -> Result<()> {
    it.synonym("head_dim", "qk_rope_head_dim")?;
    it.decoder()?;
    it.config.expect("num_key_value_heads", &[it.heads])?;
    it.config.expect("rope_interleave", &[true])?;
    it.config.expect("moe_layer_freq", &[1])?;
    it.config.ignore(&["qk_head_dim"]);
    it.draft_layers = it.config.get("num_nextn_predict_layers")?.unwrap_or(0);

    if it.config.has("q_lora_rank") {
        it.size("attention.q_lora_rank", "q_lora_rank")?;
    }
    let (latent, rotated) = (it.size("attention.kv_lora_rank", "kv_lora_rank")?, it.head);
    let plain: u32 = it.config.positive("qk_nope_head_dim", None)?;
    it.size("attention.value_length_mla", "v_head_dim")?;
    it.set("attention.key_length_mla", plain.saturating_add(rotated))
        .set("attention.key_length", latent.saturating_add(rotated))
        .set("attention.value_length", latent)
        .set("attention.head_count_kv", 1u32);

    let is_v3 = it.config.get("model_type")? == Some("deepseek_v3");
    it.config.expect("scoring_func", &[if is_v3 { "sigmoid" } else { "softmax" }])?;
    it.defaults(json!({ "norm_topk_prob": is_v3 }));
    let methods = if is_v3 { &["noaux_tc"][..] } else { &["greedy", "group_limited_greedy"] };
    it.config.expect("topk_method", methods)?;
    routing(it)?;
    if !is_v3 && it.config.get("topk_method")? != Some("group_limited_greedy") {
        it.set("expert_group_count", 1u32).set("expert_group_used_count", 1u32);
    }
    let dense: u32 = it.config.get("first_k_dense_replace")?.unwrap_or(0);
    it.set("leading_dense_block_count", dense)
        .set("expert_gating_func", if is_v3 { SIGMOID } else { SOFTMAX });
    Ok(())
}

pub(super) fn routing(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "n_group": 1, "topk_group": 1, "routed_scaling_factor": 1 }));
    it.experts(["n_routed_experts", "num_experts_per_tok", "moe_intermediate_size"])?;
    it.size("expert_shared_count", "n_shared_experts")?;
    it.size("expert_group_count", "n_group")?;
    it.size("expert_group_used_count", "topk_group")?;
    it.factor("expert_weights_scale", "routed_scaling_factor")?;
    let normalises = it.config.get("norm_topk_prob")?.unwrap_or(true);
    it.set("expert_weights_norm", normalises);
    Ok(())
}

/// The matrix that makes keys and values from a latent becomes two for each head.
fn rearrange(tensors: &mut Tensors) -> Result<()> {
    let (heads, latent) =
        (tensors.size("attention.head_count"), tensors.size("attention.kv_lora_rank"));
    let plain = tensors
        .size("attention.key_length_mla")
        .saturating_sub(tensors.size("rope.dimension_count"));
    let rows = plain.saturating_add(tensors.size("attention.value_length_mla"));
    tensors.replace(
        |role| role == "attn_kv_b.weight",
        |_, both| {
            let both = both.reshape(vec![heads, rows, latent])?;
            let keys = both.clone().select(1, |_| Some((0..plain).collect()))?.transposed()?;
            let values = both.select(1, |_| Some((plain..rows).collect()))?;
            Ok(vec![("attn_k_b.weight".into(), keys), ("attn_v_b.weight".into(), values)])
        },
    )
}
