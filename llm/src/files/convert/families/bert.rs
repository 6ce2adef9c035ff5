//! BERT and the encoders that descend from it.

use super::prelude::*;

const OUTER: Names = &[
    ("embeddings.word_embeddings", "token_embd"),
    ("embeddings.tok_embeddings", "token_embd"),
    ("embeddings.position_embeddings", "position_embd"),
    ("embeddings.token_type_embeddings", "token_types"),
    ("embeddings.LayerNorm", "token_embd_norm"),
    ("embeddings.norm", "token_embd_norm"),
    ("emb_ln", "token_embd_norm"),
    ("final_norm", "output_norm"),
    ("pooler.dense", "cls"),
    ("classifier.dense", "cls"),
    ("classifier.out_proj", "cls.output"),
    ("classifier", "cls.output"),
];

const ENCODER: Family = Family {
    outer: OUTER,
    // The heads that these were first trained with.
    needless: &["cls.", "lm_head.", "head.", "decoder.", "embeddings.position_ids"],
    rearrange,
    ..USUAL
};

pub(super) const BERT: Family = Family {
    model_types: &["bert", "xlm-roberta", "roberta"],
    architectures: &["bert"],
    settings: bert,
    names: &[
        ("attention.self.query", "attn_q"),
        ("attention.self.key", "attn_k"),
        ("attention.self.value", "attn_v"),
        ("attention.output.dense", "attn_output"),
        ("attention.output.LayerNorm", "attn_output_norm"),
        ("intermediate.dense", "ffn_up"),
        ("output.dense", "ffn_down"),
        ("output.LayerNorm", "layer_output_norm"),
    ],
    ..ENCODER
};

pub(super) const NOMIC: Family = Family {
    model_types: &["nomic_bert"],
    architectures: &["nomic-bert"],
    settings: nomic,
    names: &[
        ("attn.Wqkv", "attn_qkv"),
        ("attn.out_proj", "attn_output"),
        ("mlp.fc11", "ffn_up"),
        ("mlp.fc12", "ffn_gate"),
        ("mlp.fc2", "ffn_down"),
        ("norm1", "attn_output_norm"),
        ("norm2", "layer_output_norm"),
        ("post_attention_layernorm", "attn_output_norm"),
        ("post_mlp_layernorm", "layer_output_norm"),
    ],
    ..ENCODER
};

pub(super) const MODERN_BERT: Family = Family {
    model_types: &["modernbert"],
    architectures: &["modern-bert"],
    settings: modern_bert,
    names: &[
        ("attn.Wqkv", "attn_qkv"),
        ("attn.Wo", "attn_output"),
        ("attn_norm", "attn_norm"),
        ("mlp.Wi", "ffn_up"),
        ("mlp.Wo", "ffn_down"),
        ("mlp_norm", "ffn_norm"),
    ],
    ..ENCODER
};

fn encoder(it: &mut Settings) -> Result<()> {
    it.config.expect("is_decoder", &[false])?;
    it.config.expect("add_cross_attention", &[false])?;
    it.config.ignore(&["type_vocab_size", "sentence_transformers", "output_past"]);
    it.sizes()?;
    it.size("feed_forward_length", "intermediate_size")?;
    it.factor("attention.layer_norm_epsilon", "layer_norm_eps")?;
    it.set("attention.causal", false);
    Ok(())
}

fn bert(it: &mut Settings) -> Result<()> {
    it.defaults(json!({ "layer_norm_eps": 1e-12 }));
    it.config.expect("hidden_act", &["gelu"])?;
    it.config.expect("position_embedding_type", &["absolute"])?;
    it.config.ignore(&["directionality", "sbert_ce_default_activation_function"]);
    encoder(it)?;
    // RoBERTa counts positions from after its padding token.
    if it.config.get::<&str>("model_type")? != Some("bert") {
        let skipped = it.config.get::<u32>("pad_token_id")?.unwrap_or(1).saturating_add(1);
        let positions: u32 = it.config.positive("max_position_embeddings", None)?;
        it.set("context_length", positions.saturating_sub(skipped));
    }
    Ok(())
}

/// Its configuration has GPT-2's names, and may have BERT's too.
fn nomic(it: &mut Settings) -> Result<()> {
    for (usual, own) in [
        ("hidden_size", "n_embd"),
        ("num_attention_heads", "n_head"),
        ("intermediate_size", "n_inner"),
        ("num_hidden_layers", "n_layer"),
        ("layer_norm_eps", "layer_norm_epsilon"),
        ("max_position_embeddings", "max_trained_positions"),
        ("rope_theta", "rotary_emb_base"),
    ] {
        it.synonym(usual, own)?;
    }
    it.defaults(json!({ "max_position_embeddings": 2048 }));
    it.config.expect("activation_function", &["swiglu"])?;
    it.config.expect("hidden_act", &["silu"])?;
    it.config.expect("rotary_emb_fraction", &[1.0])?;
    for off in [
        "causal",
        "prenorm",
        "parallel_block",
        "rotary_emb_interleaved",
        "use_rms_norm",
        "scale_attn_by_inverse_layer_idx",
    ] {
        it.config.expect(off, &[false])?;
    }
    it.config.expect("scale_attn_weights", &[true])?;
    it.config.ignore(&[
        "n_positions",
        "qkv_proj_bias",
        "mlp_fc1_bias",
        "mlp_fc2_bias",
        "pad_vocab_size_multiple",
    ]);
    it.config.ignore(&[
        "dense_seq_output",
        "fused_bias_fc",
        "fused_dropout_add_ln",
        "use_flash_attn",
        "use_xentropy",
    ]);
    it.config.ignore(&["parallel_block_tied_norm", "reorder_and_upcast_attn"]);
    encoder(it)?;
    rope::describe(it)
}

fn modern_bert(it: &mut Settings) -> Result<()> {
    let classes = it.config.get::<Vec<&str>>("architectures")?.unwrap_or_default();
    if classes.iter().any(|class| class.ends_with("Classification")) {
        return Err(it.config.inexpressible("a classifier on ModernBERT"));
    }
    it.synonym("layer_norm_eps", "norm_eps")?;
    it.synonym("rope_theta", "global_rope_theta")?;
    it.config.expect("hidden_activation", &["gelu"])?;
    it.config.ignore(&[
        "norm_bias",
        "decoder_bias",
        "position_embedding_type",
        "deterministic_flash_attn",
    ]);
    it.config.ignore(&[
        "reference_compile",
        "repad_logits_with_grad",
        "sparse_pred_ignore_index",
        "sparse_prediction",
    ]);
    encoder(it)?;
    it.size("attention.sliding_window", "local_attention")?;
    let slides = it.layer_kinds("layer_types", ["sliding_attention", "full_attention"])?;
    let period = it.config.positive("global_attn_every_n_layers", Some(3))?;
    let period = match slides.as_deref() {
        Some([false, rest @ ..]) => it.period_of(rest)?,
        Some(_) => return Err(it.config.inexpressible("a first layer that slides")),
        None => period,
    };
    it.set("attention.sliding_window_pattern", period);
    rope::describe(it)?;
    rope::describe_sliding(it, "local_rope_theta")
}

fn rearrange(tensors: &mut Tensors) -> Result<()> {
    // Only a classifier reads the pooler.
    if !tensors.all.keys().any(|place| place.role == "cls.output.weight") {
        tensors.all.retain(|place, _| !place.role.starts_with("cls."));
    }
    let positions = tensors.size("context_length");
    tensors.reorder_outputs("position_embd", &|rows| {
        Some((rows.checked_sub(positions)?..rows).collect())
    })
}
