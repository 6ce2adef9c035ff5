//! LFM2, with experts or without.

use super::prelude::*;

pub(super) const LFM2: Family = Family {
    model_types: &["lfm2", "lfm2_moe", "lfm2_vl"],
    architectures: &["lfm2", "lfm2moe"],
    settings,
    names: &[
        ("operator_norm", "attn_norm"),
        ("ffn_norm", "ffn_norm"),
        ("self_attn.out_proj", "attn_output"),
        ("self_attn.q_layernorm", "attn_q_norm"),
        ("self_attn.k_layernorm", "attn_k_norm"),
        ("conv.in_proj", "shortconv.in_proj"),
        ("conv.conv", "shortconv.conv"),
        ("conv.out_proj", "shortconv.out_proj"),
        ("feed_forward.w1", "ffn_gate"),
        ("feed_forward.w2", "ffn_down"),
        ("feed_forward.w3", "ffn_up"),
        ("feed_forward.expert_bias", "exp_probs_b.bias"),
    ],
    ..USUAL
};

fn settings(it: &mut Settings) -> Result<()> {
    it.synonym("rms_norm_eps", "norm_eps")?;
    it.synonym("num_attention_heads", "num_heads")?;
    it.synonym("rope_theta", "theta")?;
    it.tied = it.config.get("tie_embedding")?.or(it.tied);
    let hidden = it.config.get::<u32>("block_ff_dim")?;
    it.defaults(json!({ "intermediate_size": hidden, "rope_theta": 1e6 }));
    it.config.expect("conv_bias", &[false])?;
    it.config.expect("block_use_swiglu", &[true])?;
    it.config.expect("use_pos_enc", &[true])?;
    it.config.ignore(&["block_dim", "block_norm_eps", "conv_dim", "conv_dim_out"]);
    it.config.ignore(&["block_mlp_init_scale", "block_out_init_scale"]);
    it.config.ignore(&["block_use_xavier_init", "conv_use_xavier_init"]);
    it.decoder()?;
    it.size("shortconv.l_cache", "conv_L_cache")?;

    let listed = it.config.get::<Vec<u32>>("full_attn_idxs")?;
    let by_index = (0..it.layers).map(|layer| listed.as_ref().is_none_or(|it| it.contains(&layer)));
    let attends = it.layer_kinds("layer_types", ["full_attention", "conv"])?;
    it.attending(attends.unwrap_or_else(|| by_index.collect()));
    if it.config.has("num_experts") { experts(it) } else { adjust_hidden(it, hidden) }
}

fn adjust_hidden(it: &mut Settings, stated: Option<u32>) -> Result<()> {
    let mut hidden = stated.map_or_else(|| it.config.positive("intermediate_size", None), Ok)?;
    let multiplier = it.config.positive("block_ffn_dim_multiplier", Some(1.0))?;
    let multiple = it.config.positive("block_multiple_of", Some(256))?;
    if it.config.get("block_auto_adjust_ff_dim")? != Some(false) {
        let scaled = ((f64::from(hidden) * 2.0 / 3.0).floor() * multiplier) as u32;
        hidden = scaled.checked_next_multiple_of(multiple).unwrap_or(u32::MAX);
    }
    it.set("feed_forward_length", hidden);
    Ok(())
}

fn experts(it: &mut Settings) -> Result<()> {
    it.architecture = "lfm2moe";
    it.config.expect("norm_topk_prob", &[true])?;
    it.config.expect("use_expert_bias", &[true])?;
    it.config.expect("routed_scaling_factor", &[1.0])?;
    let dense: u32 = it.config.get("num_dense_layers")?.unwrap_or(2);
    it.set("leading_dense_block_count", dense).set("expert_gating_func", SIGMOID);
    it.experts(["num_experts", "num_experts_per_tok", "moe_intermediate_size"])
}
