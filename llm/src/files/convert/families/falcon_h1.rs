//! Falcon-H1, whose many multipliers go into its weights.

use super::prelude::*;

pub(super) const FALCON_H1: Family = Family {
    model_types: &["falcon_h1"],
    architectures: &["falcon-h1"],
    settings,
    names: &[("pre_ff_layernorm.weight", "ffn_norm")],
    rearrange: |tensors| tensors.shape_mamba(),
    ..USUAL
};

fn settings(it: &mut Settings) -> Result<()> {
    it.decoder()?;
    let [inner, keys] = it.mamba([
        "mamba_n_heads",
        "mamba_d_head",
        "mamba_n_groups",
        "mamba_d_state",
        "mamba_d_conv",
    ])?;
    let config = it.config.clone();
    for key in [
        "attention_bias",
        "mlp_bias",
        "mamba_proj_bias",
        "projectors_bias",
        "mamba_norm_before_gate",
    ] {
        config.expect(key, &[false])?;
    }
    config.expect("mamba_use_mlp", &[true])?;
    config.ignore(&["mamba_d_ssm", "mamba_expand", "mamba_rms_norm", "mlp_expansion_factor"]);

    let gain = |name: &str| config.positive(&format!("{name}_multiplier"), Some(1f32));
    let [gate, down] = config.get("mlp_multipliers")?.unwrap_or([1.0; 2]);
    let (attention, mamba) = (gain("attention_in")?, gain("ssm_in")?);
    it.multiply("token_embd.weight", gain("embedding")?);
    it.multiply("output.weight", gain("lm_head")?);
    it.multiply("attn_q.weight", attention);
    it.multiply("attn_k.weight", attention * gain("key")?);
    it.multiply("attn_v.weight", attention);
    it.multiply("attn_output.weight", gain("attention_out")?);
    it.multiply("ssm_out.weight", gain("ssm_out")?);
    it.multiply("ffn_gate.weight", gate);
    it.multiply("ffn_down.weight", down);

    // The rows are those of the gate, the values, the keys, the queries and the steps.
    let ends = [inner, 2 * inner, 2 * inner + keys, 2 * (inner + keys), u64::MAX];
    let parts = config.get("ssm_multipliers")?.unwrap_or([1.0; 5]).map(|part: f32| part * mamba);
    it.gains.push(Gain { role: "ssm_in.weight", runs: parts.into_iter().zip(ends).collect() });
    Ok(())
}
