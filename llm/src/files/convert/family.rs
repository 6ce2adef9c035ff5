//! The families that can be converted, and what each calls its tensors.

/// A GGUF architecture.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    Llama,
    Qwen2,
    Qwen3,
    Gemma3,
    Gpt2,
}

/// The `model_type`s of `config.json`.
pub(super) const MODEL_TYPES: &[(&str, Family)] = &[
    ("llama", Family::Llama),
    ("mistral", Family::Llama),
    ("qwen2", Family::Qwen2),
    ("qwen3", Family::Qwen3),
    ("gemma3", Family::Gemma3),
    ("gemma3_text", Family::Gemma3),
    ("gpt2", Family::Gpt2),
];

/// A size that the configuration sets.
#[derive(Clone, Copy)]
pub(super) enum Axis {
    Tokens,
    Positions,
    Width,
    Hidden,
    Head,
    Queries,
    Keys,
    QueriesKeysValues,
}

/// A module that has a weight and perhaps a bias: the hub's name, GGUF's, and GGUF's shape.
pub(super) type Module = (&'static str, &'static str, &'static [Axis]);

use Axis::*;

pub(super) const OUTPUT: Module = ("lm_head", "output", &[Tokens, Width]);

const DECODER: &[Module] =
    &[("embed_tokens", "token_embd", &[Tokens, Width]), ("norm", "output_norm", &[Width])];

const DECODER_LAYER: &[Module] = &[
    ("input_layernorm", "attn_norm", &[Width]),
    ("self_attn.q_proj", "attn_q", &[Queries, Width]),
    ("self_attn.k_proj", "attn_k", &[Keys, Width]),
    ("self_attn.v_proj", "attn_v", &[Keys, Width]),
    ("self_attn.o_proj", "attn_output", &[Width, Queries]),
    ("mlp.gate_proj", "ffn_gate", &[Hidden, Width]),
    ("mlp.up_proj", "ffn_up", &[Hidden, Width]),
    ("mlp.down_proj", "ffn_down", &[Width, Hidden]),
];

const FFN_NORM: &[Module] = &[("post_attention_layernorm", "ffn_norm", &[Width])];

const HEAD_NORMS: &[Module] =
    &[("self_attn.q_norm", "attn_q_norm", &[Head]), ("self_attn.k_norm", "attn_k_norm", &[Head])];

const GEMMA_NORMS: &[Module] = &[
    ("post_attention_layernorm", "post_attention_norm", &[Width]),
    ("pre_feedforward_layernorm", "ffn_norm", &[Width]),
    ("post_feedforward_layernorm", "post_ffw_norm", &[Width]),
];

const GPT2: &[Module] = &[
    ("wte", "token_embd", &[Tokens, Width]),
    ("wpe", "position_embd", &[Positions, Width]),
    ("ln_f", "output_norm", &[Width]),
];

const GPT2_LAYER: &[Module] = &[
    ("ln_1", "attn_norm", &[Width]),
    ("attn.c_attn", "attn_qkv", &[QueriesKeysValues, Width]),
    ("attn.c_proj", "attn_output", &[Width, Width]),
    ("ln_2", "ffn_norm", &[Width]),
    ("mlp.c_fc", "ffn_up", &[Hidden, Width]),
    ("mlp.c_proj", "ffn_down", &[Width, Hidden]),
];

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Llama => "llama",
            Self::Qwen2 => "qwen2",
            Self::Qwen3 => "qwen3",
            Self::Gemma3 => "gemma3",
            Self::Gpt2 => "gpt2",
        }
    }

    /// The modules outside the layers, the token embedding first, and the name of the list of layers.
    pub fn outer_modules(self) -> (&'static [Module], &'static str) {
        if self == Self::Gpt2 { (GPT2, "h") } else { (DECODER, "layers") }
    }

    pub fn layer_modules(self) -> Vec<Module> {
        match self {
            Self::Llama | Self::Qwen2 => [DECODER_LAYER, FFN_NORM].concat(),
            Self::Qwen3 => [DECODER_LAYER, FFN_NORM, HEAD_NORMS].concat(),
            Self::Gemma3 => [DECODER_LAYER, GEMMA_NORMS, HEAD_NORMS].concat(),
            Self::Gpt2 => GPT2_LAYER.to_vec(),
        }
    }
}
