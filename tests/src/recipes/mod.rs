//! A recipe for each family, and further ones for its options.
//!
//! Keys and tensors are named as in published files. Windows, bases and original contexts are far
//! smaller, so that each moves the logits within a few dozen tokens.

mod dense;
mod hybrid;
mod sparse;

use crate::builder::{Builder, CONTEXT, HEADS, HIDDEN, WIDTH};
use crate::{TinyModel, VOCABULARY_SIZE};

type Recipe = fn(&mut Builder) -> &mut Builder;

const RECIPES: &[(&str, Recipe)] = &[
    ("llama", |m| plain_layers(m.untied(), 2)),
    ("llama-biased", llama_biased),
    ("llama-experts", llama_experts),
    ("qwen2", qwen2),
    ("qwen3", qwen3),
    ("qwen3moe", qwen3moe),
    ("gemma3", |m| gemma3(m.rope_scaling("linear", 8.0, CONTEXT), 6)),
    ("gemma3-capped", gemma3_capped),
    ("phi3", |m| phi3(m, 16)),
    ("phi3-short", |m| phi3(m, CONTEXT)),
    ("smollm3", |m| plain_layers(m.tied().rope_scaling("yarn", 2.0, 32), 4)),
    ("granite", granite),
    ("granite-unrotated", |m| granite(m).key("rope.scaling.finetuned", false)),
    ("mistral3", mistral3),
    ("lfm2", lfm2),
    ("lfm2-sliding", |m| lfm2(m).count("attention.sliding_window", 7)),
    ("qwen35", qwen35),
    ("gemma4", gemma4),
    ("gemma4-large", gemma4_large),
    ("gpt2", gpt2),
    ("gemma2", dense::gemma2),
    ("olmo2", dense::olmo2),
    ("exaone4", dense::exaone4),
    ("hunyuan-dense", qwen3),
    ("ernie4_5", |m| plain_layers(m.tied(), 2)),
    ("cohere2", dense::cohere2),
    ("glm4", dense::glm4),
    ("granitehybrid", hybrid::granite),
    ("nemotron_h", |m| hybrid::nemotron(m, false)),
    ("nemotron_h_moe", |m| hybrid::nemotron(m, true)),
    ("falcon-h1", hybrid::falcon),
    ("granitemoe", sparse::granite),
    ("gpt-oss", sparse::gpt_oss),
    ("deepseek2", |m| sparse::deepseek(m, true)),
    ("deepseek2-joint", |m| sparse::deepseek(m, false)),
    ("lfm2moe", |m| lfm2_with(m, sparse::lfm2_feed_forward)),
    ("qwen35moe", |m| qwen35_with(m, sparse::qwen35_feed_forward)),
    ("gemma4-experts", sparse::gemma4),
    ("qwen3vl", |m| qwen3(m).counts("rope.dimension_sections", [6, 5, 5, 0])),
    ("qwen3vlmoe", |m| qwen3moe(m).counts("rope.dimension_sections", [3, 3, 2, 0])),
];

/// The names of the recipes. Each is an architecture, which may be followed by `-` and a variant.
pub fn recipes() -> impl Iterator<Item = &'static str> {
    RECIPES.iter().map(|&(name, _)| name)
}

pub(crate) fn build(recipe: &str, seed: u64) -> TinyModel {
    let found = RECIPES.iter().find(|(name, _)| *name == recipe);
    let &(name, write) = found.unwrap_or_else(|| panic!("there is no recipe for {recipe}"));
    let is_whole = ["falcon-h1", "gpt-oss", "hunyuan-dense"].contains(&name);
    let architecture = name.split('-').next().filter(|_| !is_whole).unwrap_or(name);
    let mut builder = Builder::new(architecture, seed);
    write(&mut builder);
    builder.model
}

fn plain_layers(m: &mut Builder, count: usize) -> &mut Builder {
    m.layers(count, |m, _| _ = m.attention().feed_forward())
}

/// With Llama 3's rotary factors, and heads that do not add up to the width.
fn llama_biased(m: &mut Builder) -> &mut Builder {
    m.tied().head_size(24).factors("rope_freqs", 12, 1.0).biased = true;
    plain_layers(m, 2)
}

/// Mixtral, with the oldest key for RoPE scaling.
fn llama_experts(m: &mut Builder) -> &mut Builder {
    m.untied().key("rope.scale_linear", 2f32);
    m.layers(2, |m, _| _ = m.attention().experts(3, 2, HIDDEN))
}

fn qwen2(m: &mut Builder) -> &mut Builder {
    m.tied().rope_scaling("yarn", 4.0, 64).layers(2, |m, _| {
        m.biased = true;
        m.queries(HEADS).cached("attn_k").cached("attn_v");
        m.biased = false;
        m.attention_output().feed_forward();
    })
}

fn qwen3(m: &mut Builder) -> &mut Builder {
    m.untied().head_size(32).layers(2, |m, _| _ = m.attention().head_norms().feed_forward())
}

fn qwen3moe(m: &mut Builder) -> &mut Builder {
    m.untied().count("expert_feed_forward_length", 32);
    m.layers(2, |m, _| _ = m.attention().head_norms().experts(5, 3, 32))
}

fn gemma3(m: &mut Builder, layers: usize) -> &mut Builder {
    m.tied().head_size(8).count("attention.sliding_window", 9);
    m.layers(layers, |m, _| _ = m.attention().head_norms().feed_forward().post_norms())
}

fn gemma3_capped(m: &mut Builder) -> &mut Builder {
    gemma3(m, 3)
        .count("attention.sliding_window_pattern", 2)
        .key("rope.freq_base_swa", 20f32)
        .key("final_logit_softcapping", 8f32)
}

fn phi3(m: &mut Builder, original_context: usize) -> &mut Builder {
    m.untied()
        .count("rope.dimension_count", 12)
        .count("rope.scaling.original_context_length", original_context)
        .key("rope.scaling.attn_factor", 1.2f32)
        .count("attention.sliding_window", 5)
        .factors("rope_factors_long", 6, 3.0)
        .factors("rope_factors_short", 6, 0.3);
    m.layers(2, |m, _| {
        m.fused_attention().norm("ffn_norm", WIDTH);
        m.matrix("ffn_up", &[2 * HIDDEN, WIDTH]).matrix("ffn_down", &[WIDTH, HIDDEN]);
    })
}

fn granite(m: &mut Builder) -> &mut Builder {
    granite_multipliers(plain_layers(m.tied(), 2))
}

fn granite_multipliers(m: &mut Builder) -> &mut Builder {
    m.key("embedding_scale", 3f32)
        .key("residual_scale", 0.6f32)
        .key("attention.scale", 0.35f32)
        .key("logit_scale", 1.5f32)
}

fn mistral3(m: &mut Builder) -> &mut Builder {
    plain_layers(m.tied(), 2)
        .rope_scaling("yarn", 8.0, 16)
        .key("rope.scaling.yarn_beta_fast", 1f32)
        .key("rope.scaling.yarn_beta_slow", 0.2f32)
        .key("rope.scaling.yarn_log_multiplier", 0.6f32)
        .key("attention.temperature_scale", 0.4f32)
}

fn lfm2(m: &mut Builder) -> &mut Builder {
    lfm2_with(m, |m, _| _ = m.feed_forward())
}

fn lfm2_with(m: &mut Builder, feed_forward: fn(&mut Builder, usize)) -> &mut Builder {
    let kv_heads = [0, m.kv_heads, 0];
    m.tied_ends("token_embd_norm").counts("attention.head_count_kv", kv_heads);
    m.count("shortconv.l_cache", 3).layers(kv_heads.len(), |m, layer| {
        if kv_heads[layer] > 0 {
            m.attention().head_norms();
        } else {
            m.norm("attn_norm", WIDTH)
                .matrix("shortconv.in_proj", &[3 * WIDTH, WIDTH])
                .matrix("shortconv.conv", &[WIDTH, 3])
                .scaled_matrix("shortconv.out_proj", &[WIDTH, WIDTH], 0.5);
        }
        feed_forward(m, layer);
    })
}

fn qwen35(m: &mut Builder) -> &mut Builder {
    qwen35_with(m, |m| m.gated_matrices(HIDDEN))
}

/// Three layers and a draft layer.
fn qwen35_with(m: &mut Builder, feed_forward: Recipe) -> &mut Builder {
    let (size, key_heads, value_heads) = (16, 2, 4);
    let (values, channels) = (value_heads * size, (2 * key_heads + value_heads) * size);
    m.tied()
        .head_size(32)
        .count("rope.dimension_count", 8)
        .counts("rope.dimension_sections", [2, 1, 1, 0])
        .count("full_attention_interval", 2)
        .count("nextn_predict_layers", 1)
        .count("ssm.conv_kernel", 4)
        .count("ssm.state_size", size)
        .count("ssm.group_count", key_heads)
        .count("ssm.time_step_rank", value_heads)
        .count("ssm.inner_size", values);
    m.layers(4, |m, layer| {
        if layer % 2 == 1 {
            m.queries(2 * HEADS).cached("attn_k").cached("attn_v").attention_output().head_norms();
        } else {
            m.norm("attn_norm", WIDTH)
                .matrix("attn_qkv", &[channels, WIDTH])
                .matrix("attn_gate", &[values, WIDTH])
                .matrix("ssm_conv1d", &[channels, 4])
                .matrix("ssm_alpha", &[value_heads, WIDTH])
                .matrix("ssm_beta", &[value_heads, WIDTH])
                .uniform("ssm_dt.bias", &[value_heads], -1.0, 1.0)
                .uniform("ssm_a", &[value_heads], -0.3, -0.02)
                .norm("ssm_norm", size)
                .matrix("ssm_out", &[WIDTH, values]);
        }
        feed_forward(m.norm("post_attention_norm", WIDTH));
        if layer == 3 {
            m.matrix("nextn.eh_proj", &[WIDTH, 2 * WIDTH]);
            m.norm("nextn.enorm", WIDTH).norm("nextn.hnorm", WIDTH);
        }
    })
}

/// What all Gemma 4 models have. Layers slide and do not slide by turns.
fn gemma4_layers(
    m: &mut Builder,
    count: usize,
    mut own: impl FnMut(&mut Builder, usize),
) -> &mut Builder {
    let factors = (0..8).map(|pair| if pair < 2 { 1.0 } else { 1e30 }).collect();
    m.tied()
        .head_size(16)
        .count("attention.key_length_swa", 8)
        .count("attention.value_length_swa", 8)
        .count("rope.dimension_count", 16)
        .count("rope.dimension_count_swa", 8)
        .key("rope.freq_base_swa", 20f32)
        .tensor("rope_freqs.weight", &[8], factors)
        .count("attention.sliding_window", 10)
        .key("attention.sliding_window_pattern", Vec::from_iter((0..count).map(|n| n % 2 == 0)))
        .key("final_logit_softcapping", 12f32);
    m.layers(count, |m, layer| {
        m.head_size = [8, 16][layer % 2];
        m.uniform("attn_q_norm.weight", &[m.head_size], 0.3, 0.9).queries(HEADS);
        m.attention_output().norm("ffn_norm", WIDTH).post_norms();
        own(m, layer);
    })
}

/// As the small models: per-layer inputs, and wider last layers that share caches.
fn gemma4(m: &mut Builder) -> &mut Builder {
    let (hidden, inputs) = ([HIDDEN, HIDDEN, 2 * HIDDEN, 2 * HIDDEN], 32);
    let all_inputs = hidden.len() * inputs;
    m.counts("feed_forward_length", hidden)
        .count("attention.shared_kv_layers", 2)
        .count("embedding_length_per_layer_input", inputs)
        .scaled_matrix("per_layer_token_embd", &[VOCABULARY_SIZE, all_inputs], 2.0)
        .matrix("per_layer_model_proj", &[all_inputs, WIDTH])
        .norm("per_layer_proj_norm", inputs);
    gemma4_layers(m, hidden.len(), |m, layer| {
        // Layer 2 carries keys and values that nothing reads, as some published files do.
        if layer < 3 {
            m.norm("attn_k_norm", m.head_size).cached("attn_k").cached("attn_v");
        }
        m.gated_matrices(hidden[layer]).scaled_matrix("inp_gate", &[inputs, WIDTH], 0.5);
        m.matrix("proj", &[WIDTH, inputs]).norm("post_norm", WIDTH).norm("layer_output_scale", 1);
    })
}

/// As the large models: full layers have fewer heads of keys, and use them as values too.
fn gemma4_large(m: &mut Builder) -> &mut Builder {
    let kv_heads = [2, 1];
    m.counts("attention.head_count_kv", kv_heads).count("embedding_length_per_layer_input", 0);
    gemma4_layers(m, kv_heads.len(), |m, layer| {
        m.kv_heads = kv_heads[layer];
        m.norm("attn_k_norm", m.head_size).cached("attn_k").gated_matrices(HIDDEN);
        if layer == 0 {
            m.cached("attn_v");
        }
    })
}

fn gpt2(m: &mut Builder) -> &mut Builder {
    m.tied().count("attention.head_count_kv", HEADS).key("attention.layer_norm_epsilon", 1e-5f32);
    m.uniform("position_embd.weight", &[CONTEXT, WIDTH], -0.2, 0.6);
    (m.kv_heads, m.biased) = (HEADS, true);
    m.bias("output_norm", WIDTH).layers(2, |m, _| {
        m.fused_attention()
            .bias("attn_norm", WIDTH)
            .norm("ffn_norm", WIDTH)
            .bias("ffn_norm", WIDTH);
        m.matrix("ffn_up", &[HIDDEN, WIDTH]).matrix("ffn_down", &[WIDTH, HIDDEN]);
    })
}
