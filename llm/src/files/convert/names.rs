//! What GGUF calls the hub's tensors. Most names mean the same in every family.

use super::families::Family;

/// The hub's name and GGUF's. Unless they end in `.weight` or `.bias`, either may follow both.
pub(super) type Names = &'static [(&'static str, &'static str)];

/// What the classes that wrap a text model put before its names.
const WRAPPERS: &[&str] = &[
    "base_model.",
    "model.",
    "language_model.",
    "text_model.",
    "transformer.",
    "backbone.",
    "bert.",
    "roberta.",
    "encoder.",
];

/// The modules in a layer. A name is sought with its module, and then without.
const MODULES: &[&str] = &[
    "self_attn.",
    "linear_attn.",
    "mixer.",
    "mamba.",
    "mlp.",
    "feed_forward.",
    "block_sparse_moe.",
];

const OUTSIDE_LAYERS: Names = &[
    ("embed_tokens", "token_embd"),
    ("embeddings", "token_embd"),
    ("wte", "token_embd"),
    ("wpe", "position_embd"),
    ("norm", "output_norm"),
    ("norm_f", "output_norm"),
    ("ln_f", "output_norm"),
    ("final_layernorm", "output_norm"),
    ("embedding_norm", "token_embd_norm"),
    ("lm_head", "output"),
    ("embed_tokens_per_layer", "per_layer_token_embd"),
    ("per_layer_model_projection", "per_layer_model_proj"),
    ("per_layer_projection_norm", "per_layer_proj_norm"),
];

/// Those under `mtp.` that are in no layer there, but are in its block in GGUF.
const DRAFT_HEAD: Names = &[
    ("fc", "nextn.eh_proj"),
    ("pre_fc_norm_embedding", "nextn.enorm"),
    ("pre_fc_norm_hidden", "nextn.hnorm"),
    ("norm", "nextn.shared_head_norm"),
];

const IN_LAYERS: Names = &[
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("pre_feedforward_layernorm", "ffn_norm"),
    ("post_feedforward_layernorm", "post_ffw_norm"),
    ("q_proj", "attn_q"),
    ("k_proj", "attn_k"),
    ("v_proj", "attn_v"),
    ("qkv_proj", "attn_qkv"),
    ("o_proj", "attn_output"),
    ("q_norm", "attn_q_norm"),
    ("k_norm", "attn_k_norm"),
    ("gate_proj", "ffn_gate"),
    ("up_proj", "ffn_up"),
    ("down_proj", "ffn_down"),
    ("gate_up_proj", "ffn_up"),
    ("gate", "ffn_gate_inp"),
    ("gate.e_score_correction_bias", "exp_probs_b.bias"),
    ("experts.gate_proj", "ffn_gate_exps"),
    ("experts.up_proj", "ffn_up_exps"),
    ("experts.down_proj", "ffn_down_exps"),
    ("experts.gate_up_proj", "ffn_gate_up_exps"),
    ("experts.w1", "ffn_gate_exps"),
    ("experts.w2", "ffn_down_exps"),
    ("experts.w3", "ffn_up_exps"),
    ("shared_experts.gate_proj", "ffn_gate_shexp"),
    ("shared_experts.up_proj", "ffn_up_shexp"),
    ("shared_experts.down_proj", "ffn_down_shexp"),
    ("in_proj", "ssm_in"),
    ("conv1d", "ssm_conv1d"),
    ("dt_bias", "ssm_dt.bias"),
    ("A_log", "ssm_a"),
    ("D", "ssm_d"),
    ("norm", "ssm_norm"),
    ("out_proj", "ssm_out"),
];

/// The tensors whose names in GGUF have no `.weight`, though the hub's have none either.
const BARE: &[&str] = &["ssm_a", "ssm_d"];

/// Where a tensor belongs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub layer: Option<u32>,
    /// The rest of its name in GGUF.
    pub role: String,
}

impl Place {
    pub fn name(&self) -> String {
        self.layer.map_or_else(|| self.role.clone(), |layer| format!("blk.{layer}.{}", self.role))
    }
}

pub(super) fn unwrapped(mut name: &str) -> &str {
    while let Some(inner) = WRAPPERS.iter().find_map(|wrapper| name.strip_prefix(wrapper)) {
        name = inner;
    }
    name
}

/// Tensors that a text model does not need: encoders of pictures and sound, tables that old
/// versions saved, and the scales of FP8's activations.
pub(super) fn is_needless(name: &str) -> bool {
    let starts = [
        "vision_",
        "visual.",
        "multi_modal_projector.",
        "connector.",
        "audio_tower.",
        "embed_vision.",
        "embed_audio.",
    ];
    let ends = [".inv_freq", ".attn.bias", ".attn.masked_bias", "input_scale", "activation_scale"];
    starts.iter().any(|start| name.starts_with(start)) || ends.iter().any(|end| name.ends_with(end))
}

/// The place of an unwrapped name in a model of so many layers, and its number if it is one expert
/// of several. The family's own names come first.
pub(super) fn place(name: &str, family: &Family, layers: u32) -> Option<(Place, Option<usize>)> {
    let (name, first) = name.strip_prefix("mtp.").map_or((name, 0), |inner| (inner, layers));
    let Some(numbered) = ["layers.", "layer.", "h."].iter().find_map(|it| name.strip_prefix(it))
    else {
        let (layer, names) =
            if first > 0 { (Some(first), DRAFT_HEAD) } else { (None, OUTSIDE_LAYERS) };
        let role = translate(name, family.outer).or_else(|| translate(name, names))?;
        return Some((Place { layer, role }, None));
    };
    let (layer, name) = numbered.split_once('.')?;
    let layer = Some(layer.parse::<u32>().ok()?.checked_add(first)?);
    let (name, expert) = without_expert(name);
    let inner = MODULES.iter().find_map(|module| name.strip_prefix(module)).unwrap_or(&name);
    let role = translate(&name, family.names).or_else(|| translate(inner, IN_LAYERS))?;
    Some((Place { layer, role }, expert))
}

fn without_expert(name: &str) -> (String, Option<usize>) {
    let split = || {
        let (before, numbered) = name.split_once("experts.")?;
        let (number, after) = numbered.split_once('.')?;
        Some((format!("{before}experts.{after}"), Some(number.parse().ok()?)))
    };
    split().unwrap_or_else(|| (name.into(), None))
}

fn translate(name: &str, names: Names) -> Option<String> {
    names.iter().find_map(|&(theirs, ours)| match name.strip_prefix(theirs)? {
        "" if theirs.ends_with(".weight") || BARE.contains(&ours) => Some(ours.into()),
        "" if ours.ends_with(".bias") || ours.ends_with(".scale") => Some(ours.into()),
        "" | ".weight" | ".gamma" => Some(format!("{ours}.weight")),
        ".bias" | "_bias" | ".beta" => Some(format!("{ours}.bias")),
        _ => None,
    })
}
