//! Qwen2 and Qwen3.

use super::prelude::*;

pub(super) const QWEN2: Family = Family {
    model_types: &["qwen2"],
    architectures: &["qwen2"],
    is_lenient: true,
    settings: qwen2,
    ..USUAL
};

pub(super) const QWEN3: Family = Family {
    model_types: &["qwen3"],
    architectures: &["qwen3"],
    is_lenient: true,
    settings: qwen3,
    ..USUAL
};

pub(super) const QWEN3_MOE: Family = Family {
    model_types: &["qwen3_moe"],
    architectures: &["qwen3moe"],
    settings: qwen3_moe,
    ..USUAL
};

pub(super) const QWEN3_VL: Family =
    Family { model_types: &["qwen3_vl"], architectures: &["qwen3vl"], settings: qwen3_vl, ..USUAL };

fn qwen2(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "rms_norm_eps": 1e-6, "rope_theta": 1e4 }));
    it.config.expect("use_sliding_window", &[false])?;
    it.config.ignore(&["sliding_window", "max_window_layers", "layer_types", "use_mrope"]);
    it.decoder()
}

fn qwen3(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "head_dim": 128 }));
    qwen2(it)
}

fn qwen3_vl(it: &mut Settings) -> Result<()> {
    let tower = it.outer.get::<serde_json::Value>("vision_config")?.unwrap_or_default();
    let deepstack = tower["deepstack_visual_indexes"].as_array().map_or(0, Vec::len);
    it.set("n_deepstack_layers", deepstack as u32);
    rope::sections(it, [24, 20, 20])?;
    qwen3(it)
}

fn qwen3_moe(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "norm_topk_prob": false }));
    it.synonym("num_experts", "num_local_experts")?;
    it.config.expect("norm_topk_prob", &[true])?;
    it.config.expect("decoder_sparse_step", &[1])?;
    it.config.expect("mlp_only_layers", &[[0u32; 0]])?;
    it.experts(["num_experts", "num_experts_per_tok", "moe_intermediate_size"])?;
    qwen2(it)
}
