//! Granite, with experts, with Mamba-2, with both or with neither.

use super::prelude::*;

pub(super) const GRANITE: Family = Family {
    model_types: &["granite", "granitemoe", "granitemoeshared", "granitemoehybrid"],
    architectures: &["granite", "granitemoe", "granitehybrid"],
    settings,
    names: &[
        ("shared_mlp.input_linear", "ffn_gate_up_shexp"),
        ("shared_mlp.output_linear", "ffn_down_shexp"),
        ("block_sparse_moe.input_linear", "ffn_gate_up_exps"),
        ("block_sparse_moe.output_linear", "ffn_down_exps"),
        ("block_sparse_moe.router.layer", "ffn_gate_inp"),
    ],
    rearrange,
    ..USUAL
};

const MAMBA: [&str; 5] =
    ["mamba_n_heads", "mamba_d_head", "mamba_n_groups", "mamba_d_state", "mamba_d_conv"];
const SHARED: &str = "shared_intermediate_size";

fn settings(it: &mut Settings) -> Result<()> {
    it.defaults(json!({
        "rope_theta": 1e4, "embedding_multiplier": 1, "residual_multiplier": 1,
        "attention_multiplier": 1, "logits_scaling": 1,
    }));
    it.decoder()?;
    it.factor("embedding_scale", "embedding_multiplier")?;
    it.factor("residual_scale", "residual_multiplier")?;
    it.factor("attention.scale", "attention_multiplier")?;
    it.factor("logit_scale", "logits_scaling")?;
    it.config.expect("normalization_function", &["rmsnorm"])?;

    let shared = it.config.get::<u32>(SHARED)?.filter(|&size| size > 0);
    it.config.ignore(&["num_experts_per_tok"]);
    if it.config.get::<u32>("num_local_experts")? > Some(0) {
        it.architecture = "granitemoe";
        it.experts(["num_local_experts", "num_experts_per_tok", "intermediate_size"])?;
        it.set("expert_shared_feed_forward_length", shared.unwrap_or(0));
    } else if let Some(shared) = shared {
        it.set("feed_forward_length", shared);
    }

    if it.config.get("model_type")? == Some("granitemoehybrid") {
        it.config.expect("position_embedding_type", &["rope", "nope"])?;
        let has_rope = it.config.get("position_embedding_type")? == Some("rope");
        it.set("rope.scaling.finetuned", has_rope);
        hybrid(it)?;
    }
    Ok(())
}

fn hybrid(it: &mut Settings) -> Result<()> {
    it.config.ignore(&[&MAMBA[..], &["mamba_expand", "mamba_proj_bias"]].concat());
    let attends = it.layer_kinds("layer_types", ["attention", "mamba"])?;
    let attends = attends.unwrap_or_else(|| it.all_but_every(1));
    if attends.contains(&false) {
        it.architecture = "granitehybrid";
        // GGUF's norm is one for each group, and Granite's is one for all.
        it.config.expect("mamba_n_groups", &[1])?;
        it.config.expect("mamba_proj_bias", &[false])?;
        it.mamba(MAMBA)?;
        it.attending(attends);
    }
    Ok(())
}

fn rearrange(tensors: &mut Tensors) -> Result<()> {
    if (tensors.key)("expert_count").unwrap_or(0) == 0 {
        tensors.rename("_shexp", "")?;
    }
    tensors.shape_mamba()?;
    tensors.interleave_heads()
}
