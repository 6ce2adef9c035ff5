//! Phi-3 and GLM-4, whose fused matrices stay fused.

use super::prelude::*;

pub(super) const PHI3: Family =
    Family { model_types: &["phi3"], architectures: &["phi3"], settings: phi3, ..USUAL };

pub(super) const GLM4: Family = Family {
    model_types: &["glm4"],
    architectures: &["glm4"],
    settings: glm4,
    names: &[
        ("post_self_attn_layernorm", "post_attention_norm"),
        ("post_mlp_layernorm", "post_ffw_norm"),
    ],
    ..USUAL
};

fn phi3(it: &mut Settings) -> Result<()> {
    it.decoder()?;
    it.config.expect("interpolate_factor", &[1.0])?;
    it.config.expect("full_attn_mod", &[1])?;
    let window: u32 = it.config.get("sliding_window")?.unwrap_or(0);
    if (1..it.config.positive("max_position_embeddings", None)?).contains(&window) {
        log::warn!(
            "Phi-3 runs without its sliding window, so answers differ after {window} tokens"
        );
    }
    it.set("attention.sliding_window", window);
    Ok(())
}

fn glm4(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "partial_rotary_factor": 0.5 }));
    it.decoder()
}
