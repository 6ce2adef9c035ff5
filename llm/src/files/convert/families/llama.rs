//! Llama, and the families that differ from it only in a few settings.

use super::prelude::*;

pub(super) const LLAMA: Family = Family {
    model_types: &["llama", "mistral"],
    architectures: &["llama"],
    is_lenient: true,
    settings: llama,
    rearrange: |tensors| tensors.interleave_heads(),
    ..USUAL
};

pub(super) const IDEFICS3: Family = Family {
    model_types: &["idefics3", "smolvlm"],
    is_lenient: false,
    settings: idefics3,
    ..LLAMA
};

pub(super) const MIXTRAL: Family = Family {
    model_types: &["mixtral"],
    architectures: &["llama"],
    settings: mixtral,
    rearrange: |tensors| tensors.interleave_heads(),
    ..USUAL
};

pub(super) const MISTRAL3: Family = Family {
    model_types: &["mistral3", "ministral3"],
    architectures: &["mistral3"],
    settings: mistral3,
    rearrange: |tensors| tensors.interleave_heads(),
    ..USUAL
};

pub(super) const SMOLLM3: Family = Family {
    model_types: &["smollm3"],
    architectures: &["smollm3"],
    settings: smollm3,
    rearrange: |tensors| tensors.interleave_heads(),
    ..USUAL
};

pub(super) const ERNIE: Family =
    Family { model_types: &["ernie4_5"], architectures: &["ernie4_5"], ..USUAL };

pub(super) const HUNYUAN: Family = Family {
    model_types: &["hunyuan_v1_dense"],
    architectures: &["hunyuan-dense"],
    settings: hunyuan,
    names: &[
        ("self_attn.query_layernorm", "attn_q_norm"),
        ("self_attn.key_layernorm", "attn_k_norm"),
    ],
    ..USUAL
};

fn llama(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "rms_norm_eps": 1e-6, "rope_theta": 1e4 }));
    it.config.expect("use_sliding_window", &[false])?;
    it.config.expect("rope_interleaved", &[false])?;
    it.decoder()
}

fn idefics3(it: &mut Settings) -> Result<()> {
    it.config.expect("model_type", &["llama"])?;
    it.config.expect("use_resampler", &[false])?;
    it.config.expect("qk_layer_norms", &[false])?;
    it.config.ignore(&["perceiver_config", "pixel_shuffle_factor", "neftune_noise_alpha"]);
    // Where transformers has left it out, it is as its own Llama's.
    it.defaults(json!({ "num_attention_heads": 32 }));
    llama(it)
}

fn mixtral(it: &mut Settings) -> Result<()> {
    it.config.expect_none("sliding_window")?;
    it.experts(["num_local_experts", "num_experts_per_tok", "intermediate_size"])?;
    it.decoder()
}

fn mistral3(it: &mut Settings) -> Result<()> {
    it.config.expect("model_type", &["mistral", "ministral3"])?;
    it.config.expect_none("sliding_window")?;
    if let Some(rope) = rope::parameters(&it.config)? {
        rope.ignore(&["max_position_embeddings"]);
        if let Some(strength) = rope.get::<f32>("llama_4_scaling_beta")? {
            it.set("attention.temperature_scale", strength);
        }
    }
    it.decoder()
}

fn smollm3(it: &mut Settings) -> Result<()> {
    it.decoder()?;
    // GGUF has no key for the layers without RoPE.
    let with_rope = Vec::from_iter(it.all_but_every(4).into_iter().map(u8::from));
    it.config.expect("no_rope_layers", &[with_rope])?;
    it.config.expect("no_rope_layer_interval", &[4])?;
    it.config.ignore(&["sliding_window", "max_window_layers"]);
    it.no_window()
}

fn hunyuan(it: &mut Settings) -> Result<()> {
    it.synonym("head_dim", "attention_head_dim")?;
    it.config.expect("use_qk_norm", &[true])?;
    it.config.expect("use_rotary_pos_emb", &[true])?;
    it.config.expect("use_cla", &[false])?;
    it.config.expect("norm_type", &["rms"])?;
    it.config.ignore(&[
        "cla_share_factor",
        "class_num",
        "dense_list",
        "org_vocab_size",
        "pool_type",
    ]);
    it.config.ignore(&["pad_id", "im_start_id", "im_end_id", "im_newline_id", "mask_init_id"]);
    it.config.ignore(&["text_start_id", "text_end_id"]);
    it.decoder()
}
