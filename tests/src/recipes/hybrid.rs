//! Families with Mamba-2.

use crate::builder::{Builder, HIDDEN, WIDTH};

fn mamba(m: &mut Builder, groups: usize) -> &mut Builder {
    let (heads, inner, state) = (4, 2 * WIDTH, 16);
    let channels = inner + 2 * groups * state;
    m.count("ssm.conv_kernel", 4)
        .count("ssm.inner_size", inner)
        .count("ssm.state_size", state)
        .count("ssm.time_step_rank", heads)
        .count("ssm.group_count", groups)
        .matrix("ssm_in", &[inner + channels + heads, WIDTH])
        .matrix("ssm_conv1d", &[channels, 4])
        .uniform("ssm_conv1d.bias", &[channels], -0.5, 0.5)
        .uniform("ssm_dt.bias", &[heads], -2.0, 0.0)
        .uniform("ssm_a", &[heads, 1], -1.0, -0.05)
        .uniform("ssm_d", &[heads, 1], 0.5, 1.5)
        .uniform("ssm_norm.weight", &[groups, inner / groups], 0.5, 1.5)
        .matrix("ssm_out", &[WIDTH, inner])
}

pub fn granite(m: &mut Builder) -> &mut Builder {
    let kv_heads = [0, m.kv_heads, 0];
    super::granite_multipliers(m.tied()).key("rope.scaling.finetuned", false);
    m.counts("attention.head_count_kv", kv_heads).layers(kv_heads.len(), |m, layer| {
        if kv_heads[layer] > 0 { m.attention() } else { mamba(m.norm("attn_norm", WIDTH), 1) }
            .feed_forward();
    })
}

pub fn nemotron(m: &mut Builder, has_experts: bool) -> &mut Builder {
    let hidden = if has_experts { 32 } else { HIDDEN };
    m.untied().key("attention.layer_norm_epsilon", 1e-5f32);
    m.counts("attention.head_count_kv", [0, 0, m.kv_heads, 0]);
    m.counts("feed_forward_length", [0, hidden, 0, hidden]).layers(4, |m, layer| {
        match layer {
            0 => mamba(m.norm("attn_norm", WIDTH), 2),
            2 => m.attention(),
            _ if has_experts => nemotron_experts(m.norm("attn_norm", WIDTH), hidden),
            _ => ungated(m.norm("attn_norm", WIDTH), "", &[], hidden),
        };
    })
}

fn ungated<'m>(
    m: &'m mut Builder,
    suffix: &str,
    experts: &[usize],
    hidden: usize,
) -> &'m mut Builder {
    m.matrix(&format!("ffn_up{suffix}"), &[experts, &[hidden, WIDTH]].concat());
    m.scaled_matrix(&format!("ffn_down{suffix}"), &[experts, &[WIDTH, hidden]].concat(), 0.5)
}

fn nemotron_experts(m: &mut Builder, hidden: usize) -> &mut Builder {
    m.count("expert_feed_forward_length", hidden)
        .count("expert_shared_feed_forward_length", hidden)
        .key("expert_weights_norm", true)
        .key("expert_weights_scale", 0.7f32)
        .uniform("exp_probs_b.bias", &[4], -0.3, 0.3)
        .router(4, 3);
    ungated(ungated(m, "_exps", &[4], hidden), "_shexp", &[], hidden)
}

pub fn falcon(m: &mut Builder) -> &mut Builder {
    m.untied().layers(2, |m, _| {
        mamba(m.attention(), 2).uniform("ffn_norm", &[WIDTH], 0.5, 1.5).gated_matrices(HIDDEN);
    })
}
