//! Families whose experts have more to them than a softmax.

use crate::builder::{Builder, HEADS, HIDDEN, WIDTH};

const EXPERT_HIDDEN: &str = "expert_feed_forward_length";
const ROUTER_BIAS: &str = "exp_probs_b.bias";

pub fn granite(m: &mut Builder) -> &mut Builder {
    super::granite_multipliers(m.tied());
    m.layers(2, |m, _| _ = m.attention().experts(4, 3, HIDDEN).shared_expert(32))
}

/// llama.cpp widens YaRN's blend to whole pairs, and with this base it has whole pairs already.
pub fn gpt_oss(m: &mut Builder) -> &mut Builder {
    m.untied().rope_scaling("yarn", 4.0, 201).key("rope.freq_base", 1024f32);
    m.count("attention.sliding_window", 9).count(EXPERT_HIDDEN, 32).layers(2, |m, _| {
        m.biased = true;
        m.attention().router(4, 3).biased = false;
        m.uniform("attn_sinks.weight", &[HEADS], 0.0, 3.0).norm("post_attention_norm", WIDTH);
        for (name, rows, columns, gain) in
            [("gate", 32, WIDTH, 4.0), ("up", 32, WIDTH, 4.0), ("down", WIDTH, 32, 0.05)]
        {
            m.scaled_matrix(&format!("ffn_{name}_exps"), &[4, rows, columns], gain);
            m.uniform(&format!("ffn_{name}_exps.bias"), &[4, rows], -0.3, 0.3);
        }
    })
}

/// V3, or else V2 in the older layout, with one matrix for keys and values.
pub fn deepseek(m: &mut Builder, is_v3: bool) -> &mut Builder {
    let (latent, plain, rotated, value) = (32, 32, 8, 16);
    let lengths = |m: &mut Builder, suffix: &str, [key, value]: [usize; 2]| {
        m.count(&format!("attention.key_length{suffix}"), key);
        m.count(&format!("attention.value_length{suffix}"), value);
    };
    m.untied()
        .rope_scaling("yarn", 4.0, 64)
        .key("rope.scaling.yarn_log_multiplier", 0.07f32)
        .count("rope.dimension_count", rotated)
        .count("attention.kv_lora_rank", latent)
        .count("attention.q_lora_rank", 32)
        .count("attention.head_count_kv", if is_v3 { 1 } else { HEADS })
        .count("leading_dense_block_count", 1)
        .count(EXPERT_HIDDEN, 32)
        .count("expert_shared_count", 1)
        .key("expert_weights_scale", 0.7f32);
    lengths(m, if is_v3 { "_mla" } else { "" }, [plain + rotated, value]);
    if is_v3 {
        lengths(m, "", [latent + rotated, latent]);
        m.count("expert_gating_func", 2).key("expert_weights_norm", true);
        m.count("expert_group_count", 3).count("expert_group_used_count", 2);
    }
    m.layers(2, |m, layer| {
        m.norm("attn_norm", WIDTH).matrix("attn_q_a", &[32, WIDTH]).norm("attn_q_a_norm", 32);
        m.matrix("attn_q_b", &[HEADS * (plain + rotated), 32]);
        m.matrix("attn_kv_a_mqa", &[latent + rotated, WIDTH]).norm("attn_kv_a_norm", latent);
        match is_v3 {
            true => m
                .matrix("attn_k_b", &[HEADS, latent, plain])
                .matrix("attn_v_b", &[HEADS, value, latent]),
            false => m.matrix("attn_kv_b", &[HEADS * (plain + value), latent]),
        };
        m.matrix("attn_output", &[WIDTH, HEADS * value]);
        match layer {
            0 => m.feed_forward(),
            _ => m.experts(6, 3, 32).shared_expert(32),
        };
        if is_v3 && layer > 0 {
            m.uniform(ROUTER_BIAS, &[6], -0.3, 0.3);
        }
    })
}

pub fn lfm2_feed_forward(m: &mut Builder, layer: usize) {
    m.count("leading_dense_block_count", 2).count(EXPERT_HIDDEN, 32).count("expert_gating_func", 2);
    match layer {
        0 | 1 => m.feed_forward(),
        _ => m.experts(4, 3, 32).uniform(ROUTER_BIAS, &[4], -0.3, 0.3),
    };
}

pub fn qwen35_feed_forward(m: &mut Builder) -> &mut Builder {
    m.count(EXPERT_HIDDEN, 32).router(4, 3).expert_matrices(4, 32).shared_expert(32);
    m.matrix("ffn_gate_inp_shexp", &[WIDTH])
}

pub fn gemma4(m: &mut Builder) -> &mut Builder {
    m.count("embedding_length_per_layer_input", 0).count(EXPERT_HIDDEN, 32);
    super::gemma4_layers(m, 2, |m, _| {
        m.norm("attn_k_norm", m.head_size).cached("attn_k").cached("attn_v").gated_matrices(HIDDEN);
        m.router(4, 3).uniform("ffn_gate_inp.scale", &[WIDTH], 6.0, 10.0);
        m.matrix("ffn_gate_up_exps", &[4, 64, WIDTH]).matrix("ffn_down_exps", &[4, WIDTH, 32]);
        m.uniform("ffn_down_exps.scale", &[4], 0.5, 1.5);
        for name in ["pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2"] {
            m.norm(name, WIDTH);
        }
    })
}
