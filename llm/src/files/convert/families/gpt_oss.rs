//! gpt-oss.

use super::prelude::*;

pub(super) const GPT_OSS: Family = Family {
    model_types: &["gpt_oss"],
    architectures: &["gpt-oss"],
    settings,
    names: &[
        ("post_attention_layernorm", "post_attention_norm"),
        ("self_attn.sinks", "attn_sinks"),
        ("mlp.router", "ffn_gate_inp"),
    ],
    rearrange,
    ..USUAL
};

fn settings(it: &mut Settings) -> Result<()> {
    it.synonym("num_experts_per_tok", "experts_per_token")?;
    it.config.expect("swiglu_limit", &[7.0])?;
    it.decoder()?;
    if !it.window(2)? {
        return Err(it.config.inexpressible("a gpt-oss with no sliding window"));
    }
    it.experts(["num_local_experts", "num_experts_per_tok", "intermediate_size"])
}

/// Experts in floats are (inputs, outputs) on the hub, and the gate has every other output.
fn rearrange(tensors: &mut Tensors) -> Result<()> {
    tensors.edit("ffn_down_exps.weight", Lazy::transposed)?;
    tensors.replace(
        |role| role.starts_with("ffn_gate_up_exps."),
        |role, both| {
            let half = |(first, name): (usize, &str)| {
                let order = |all| Some((first..all).step_by(2).collect());
                let own = both.clone().select(both.shape.len().saturating_sub(1), order)?;
                Ok((
                    role.replace("gate_up", name),
                    if role.ends_with(".bias") { own } else { own.transposed()? },
                ))
            };
            ["gate", "up"].into_iter().enumerate().map(half).collect()
        },
    )
}
