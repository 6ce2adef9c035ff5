//! Families that differ in where their norms are, and in which layers slide.

use crate::builder::{Builder, HEADS, HIDDEN, WIDTH};

const WINDOW: &str = "attention.sliding_window";

pub fn gemma2(m: &mut Builder) -> &mut Builder {
    m.tied().head_size(8).count(WINDOW, 9);
    m.key("attn_logit_softcapping", 2f32).key("final_logit_softcapping", 8f32);
    m.layers(2, |m, _| _ = m.attention().feed_forward().post_norms())
}

/// OLMo 3, which has the same name.
pub fn olmo2(m: &mut Builder) -> &mut Builder {
    m.untied().rope_scaling("yarn", 4.0, 64).count(WINDOW, 9).layers(4, |m, _| {
        m.bare_attention().gated_matrices(HIDDEN).post_norms();
        m.norm("attn_q_norm", HEADS * m.head_size);
        m.norm("attn_k_norm", m.kv_heads * m.head_size);
    })
}

pub fn exaone4(m: &mut Builder) -> &mut Builder {
    m.tied().factors("rope_freqs", 8, 1.0);
    m.layers(2, |m, _| _ = m.bare_attention().head_norms().gated_matrices(HIDDEN).post_norms())
}

pub fn cohere2(m: &mut Builder) -> &mut Builder {
    m.tied()
        .count(WINDOW, 9)
        .key("attention.layer_norm_epsilon", 1e-5f32)
        .key("logit_scale", 0.8f32);
    m.layers(4, |m, _| _ = m.attention().gated_matrices(HIDDEN))
}

pub fn glm4(m: &mut Builder) -> &mut Builder {
    m.untied().count("rope.dimension_count", 8).layers(2, |m, _| {
        m.attention().norm("ffn_norm", WIDTH).post_norms();
        m.matrix("ffn_up", &[2 * HIDDEN, WIDTH]).matrix("ffn_down", &[WIDTH, HIDDEN]);
    })
}
