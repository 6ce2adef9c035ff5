//! Nemotron-H, with experts or without.

use super::prelude::*;

pub(super) const NEMOTRON_H: Family = Family {
    model_types: &["nemotron_h"],
    architectures: &["nemotron_h", "nemotron_h_moe"],
    settings,
    names: &[
        ("norm", "attn_norm"),
        ("mixer.fc1_latent_proj", "ffn_latent_down"),
        ("mixer.fc2_latent_proj", "ffn_latent_up"),
    ],
    rearrange: |tensors| tensors.shape_mamba(),
    ..USUAL
};

const KINDS: [(char, &str); 4] = [('M', "mamba"), ('*', "attention"), ('-', "mlp"), ('E', "moe")];

fn settings(it: &mut Settings) -> Result<()> {
    let pattern = pattern(it)?;
    it.defaults(json!({ "num_hidden_layers": pattern.len() }));
    it.config.expect("num_hidden_layers", &[pattern.len()])?;
    it.synonym("head_dim", "attention_head_dim")?;
    it.config.expect("mlp_hidden_act", &["relu2"])?;
    it.config.expect("mamba_hidden_act", &["silu"])?;
    it.config.expect("mamba_proj_bias", &[false])?;
    it.config.expect_none("sliding_window")?;
    // It has no RoPE, and drafts with layers that the runner does not.
    it.config.ignore(&["rope_theta", "partial_rotary_factor", "expand", "time_step_rank"]);
    it.config.ignore(&["rms_norm_eps", "norm_eps", "num_nextn_predict_layers"]);
    it.config.ignore(&["mtp_hybrid_override_pattern", "mtp_layers_block_type"]);
    it.sizes()?;
    it.factor("attention.layer_norm_rms_epsilon", "layer_norm_epsilon")?;
    it.factor("attention.layer_norm_epsilon", "layer_norm_epsilon")?;
    it.mamba(["mamba_num_heads", "mamba_head_dim", "n_groups", "ssm_state_size", "conv_kernel"])?;
    it.set("rope.scaling.finetuned", false).attending(pattern.iter().map(|&kind| kind == '*'));

    let mut hidden: u32 = it.config.positive("intermediate_size", None)?;
    it.config.ignore(&["n_routed_experts", "n_shared_experts", "num_experts_per_tok", "n_group"]);
    it.config.ignore(&[
        "moe_intermediate_size",
        "moe_shared_expert_intermediate_size",
        "topk_group",
    ]);
    it.config.ignore(&["moe_shared_expert_overlap", "norm_topk_prob", "routed_scaling_factor"]);
    if pattern.contains(&'E') {
        if pattern.contains(&'-') {
            return Err(it.config.inexpressible("a mix of layers with experts and without"));
        }
        it.architecture = "nemotron_h_moe";
        super::deepseek::routing(it)?;
        it.size("expert_shared_feed_forward_length", "moe_shared_expert_intermediate_size")?;
        if it.config.has("moe_latent_size") {
            it.size("moe_latent_size", "moe_latent_size")?;
        }
        hidden = it.config.positive("moe_intermediate_size", None)?;
    }
    let widths = pattern.iter().map(|kind| if "-E".contains(*kind) { hidden } else { 0 });
    it.set("feed_forward_length", Vec::from_iter(widths));
    Ok(())
}

/// A letter for the kind of each layer.
fn pattern(it: &Settings) -> Result<Vec<char>> {
    let letter = |name: &&str| KINDS.iter().find(|kind| kind.1 == *name).map_or('?', |kind| kind.0);
    let listed = it.config.get::<Vec<&str>>("layers_block_type")?.unwrap_or_default();
    let pattern: Vec<_> = match it.config.get::<&str>("hybrid_override_pattern")? {
        Some(letters) => letters.chars().collect(),
        None => listed.iter().map(letter).collect(),
    };
    match pattern.iter().all(|letter| KINDS.iter().any(|kind| kind.0 == *letter)) {
        true => Ok(pattern),
        false => Err(it.config.inexpressible("a layer of an unknown kind")),
    }
}
