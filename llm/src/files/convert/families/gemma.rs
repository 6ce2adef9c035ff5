//! Gemma 2, 3 and 4.

use std::collections::BTreeMap;

use serde_json::Value;

use super::prelude::*;

pub(super) const GEMMA2: Family = Family {
    model_types: &["gemma2"],
    architectures: &["gemma2"],
    settings: gemma2,
    names: &[("post_attention_layernorm", "post_attention_norm")],
    rearrange: |tensors| tensors.add_one_to_norms(),
    ..USUAL
};

pub(super) const GEMMA3: Family = Family {
    model_types: &["gemma3", "gemma3_text"],
    architectures: &["gemma3", "gemma-embedding"],
    is_lenient: true,
    settings: gemma3,
    names: &[("post_attention_layernorm", "post_attention_norm")],
    rearrange: |tensors| tensors.add_one_to_norms(),
    ..USUAL
};

pub(super) const GEMMA4: Family = Family {
    model_types: &["gemma4", "gemma4_text"],
    architectures: &["gemma4"],
    settings: gemma4,
    names: &[
        ("post_attention_layernorm", "post_attention_norm"),
        ("layer_scalar", "layer_output_scale"),
        ("per_layer_input_gate", "inp_gate"),
        ("per_layer_projection", "proj"),
        ("post_per_layer_input_norm", "post_norm"),
        ("pre_feedforward_layernorm_2", "pre_ffw_norm_2"),
        ("post_feedforward_layernorm_1", "post_ffw_norm_1"),
        ("post_feedforward_layernorm_2", "post_ffw_norm_2"),
        ("router.proj", "ffn_gate_inp"),
        ("router.scale", "ffn_gate_inp.scale"),
        ("router.per_expert_scale", "ffn_down_exps.scale"),
    ],
    ..USUAL
};

const FINAL_CAP: &str = "final_logit_softcapping";
const SCORE_CAP: &str = "attn_logit_softcapping";

fn common(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "rms_norm_eps": 1e-6 }));
    it.config.expect("hidden_activation", &["gelu_pytorch_tanh"])?;
    it.config.ignore(&["hidden_act"]);
    it.sizes()?;
    it.size("feed_forward_length", "intermediate_size")?;
    it.factor("attention.layer_norm_rms_epsilon", "rms_norm_eps")?;
    if it.config.has(FINAL_CAP) {
        it.factor(FINAL_CAP, FINAL_CAP)?;
    }
    Ok(())
}

/// GGUF has no key for the scale of the scores: readers know the 27B model's by its depth.
fn scale_queries(it: &mut Settings, role: &'static str, layers_of_27b: u32) -> Result<()> {
    let implied = if it.layers == layers_of_27b { it.width / it.heads } else { it.head };
    let scalar: f32 = it.config.positive("query_pre_attn_scalar", None)?;
    it.multiply(role, (implied as f32 / scalar).sqrt());
    Ok(())
}

fn gemma2(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "rope_theta": 1e4 }));
    it.synonym("sliding_window", "sliding_window_size")?;
    common(it)?;
    // Readers take a missing cap for the usual one.
    [SCORE_CAP, FINAL_CAP].into_iter().try_for_each(|cap| it.factor(cap, cap).map(drop))?;
    if !it.window(2)? {
        return Err(it.config.inexpressible("a Gemma 2 with no sliding window"));
    }
    rope::describe(it)?;
    scale_queries(it, "attn_q.weight", 46)
}

fn gemma3(it: &mut Settings) -> Result<()> {
    // The larger models' files state only what differs from these.
    it.defaults(json!({
        "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
        "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "max_position_embeddings": 131_072, "rope_theta": 1e6, "rope_local_base_freq": 1e4,
        "sliding_window": 4096, "query_pre_attn_scalar": 256,
    }));
    if it.config.get("use_bidirectional_attention")? == Some(true) {
        it.architecture = "gemma-embedding";
        it.set("attention.causal", false);
    }
    it.config.expect_none(SCORE_CAP)?;
    common(it)?;
    it.window(6)?;
    rope::describe(it)?;
    rope::describe_sliding(it, "rope_local_base_freq")?;
    scale_queries(it, "attn_q_norm.weight", 62)
}

/// Newer files list the sizes of each layer that sees the whole text, where older ones state them once.
fn name_global_sizes(it: &mut Settings) -> Result<()> {
    let Some(layers) = it.config.get::<BTreeMap<usize, Value>>("per_layer_config")? else {
        return Ok(());
    };
    let kinds = it.config.get::<Vec<&str>>("layer_types")?.unwrap_or_default();
    let global = (0..kinds.len()).filter(|&layer| kinds[layer] == "full_attention");
    let sizes = layers.values().next().cloned().unwrap_or_default();
    let is_known = |key: &String| ["head_dim", "num_key_value_heads"].contains(&key.as_str());
    if !global.eq(layers.keys().copied())
        || layers.values().any(|own| *own != sizes)
        || !sizes.as_object().is_some_and(|sizes| sizes.keys().all(is_known))
    {
        return Err(it.config.inexpressible("this per_layer_config"));
    }
    it.defaults(json!({
        "global_head_dim": sizes["head_dim"],
        "num_global_key_value_heads": sizes["num_key_value_heads"],
    }));
    Ok(())
}

fn gemma4(it: &mut Settings) -> Result<()> {
    name_global_sizes(it)?;
    it.defaults(json!({ "global_head_dim": 512, "hidden_size_per_layer_input": 256 }));
    it.config.expect("use_bidirectional_attention", &["vision"])?;
    it.set("attention.bidirectional_pictures", it.config.has("use_bidirectional_attention"));
    it.config.ignore(&["attention_k_eq_v", "vocab_size_per_layer_input"]);
    common(it)?;
    let (sliding_head, slides) = (it.head, it.sliding_layers(6)?);
    for key in
        ["attention.key_length_swa", "attention.value_length_swa", "rope.dimension_count_swa"]
    {
        it.set(key, sliding_head);
    }
    it.size("attention.sliding_window", "sliding_window")?;
    it.size("attention.key_length", "global_head_dim")?;
    it.head = it.size("attention.value_length", "global_head_dim")?.min(u16::MAX.into());
    rope::describe(it)?;
    rope::describe_sliding(it, "rope_local_base_freq")?;

    let full_heads = it.config.positive("num_global_key_value_heads", Some(it.kv_heads))?;
    let kv_heads = slides.iter().map(|&slides| if slides { it.kv_heads } else { full_heads });
    it.set("attention.head_count_kv", Vec::from_iter(kv_heads));
    let shared: u32 = it.config.get("num_kv_shared_layers")?.unwrap_or(0);
    if it.config.get("use_double_wide_mlp")? == Some(true) {
        let hidden: u32 = it.config.positive("intermediate_size", None)?;
        let widths = (0..it.layers).rev().map(|after| hidden << u32::from(after < shared));
        it.set("feed_forward_length", Vec::from_iter(widths));
    }
    let own_input: u32 = it.config.get("hidden_size_per_layer_input")?.unwrap_or(0);
    it.set("attention.sliding_window_pattern", slides)
        .set("attention.shared_kv_layers", shared)
        .set("embedding_length_per_layer_input", own_input);

    it.synonym("moe_intermediate_size", "expert_intermediate_size")?;
    let experts = ["num_experts", "top_k_experts", "moe_intermediate_size"];
    it.config.ignore(&experts);
    if it.config.get("enable_moe_block")? == Some(true) { it.experts(experts) } else { Ok(()) }
}
