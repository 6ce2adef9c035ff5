//! What an `mmproj` file calls the hub's tensors.

use crate::files::convert::names::{Names, unwrapped};

/// What the names of a tower and of its projector start with.
const PARTS: &[&str] = &[
    "vision_tower.",
    "vision_model.",
    "visual.",
    "multi_modal_projector.",
    "connector.",
    "embed_vision.",
];

const OUTSIDE_LAYERS: Names = &[
    ("embeddings.patch_embedding", "v.patch_embd"),
    ("patch_embed.proj", "v.patch_embd"),
    ("patch_embedder.input_proj", "v.patch_embd"),
    ("embeddings.position_embedding", "v.position_embd"),
    ("pos_embed", "v.position_embd"),
    ("patch_embedder.position_embedding_table", "v.position_embd.weight"),
    ("post_layernorm", "v.post_ln"),
    ("merger.norm", "v.post_ln"),
    ("merger.linear_fc1", "mm.0"),
    ("merger.linear_fc2", "mm.2"),
    ("modality_projection.proj", "mm.model.fc"),
    ("mm_input_projection_weight", "mm.input_projection.weight"),
    ("mm_soft_emb_norm", "mm.soft_emb_norm"),
    ("embedding_projection", "mm.input_projection"),
    ("std_bias", "v.std_bias"),
    ("std_scale", "v.std_scale"),
    ("layer_norm", "mm.input_norm"),
    ("linear_1", "mm.1"),
    ("linear_2", "mm.2"),
];

const IN_LAYERS: Names = &[
    ("layer_norm1", "ln1"),
    ("layer_norm2", "ln2"),
    ("norm1", "ln1"),
    ("norm2", "ln2"),
    ("input_layernorm", "ln1"),
    ("pre_feedforward_layernorm", "ln2"),
    ("post_attention_layernorm", "attn_post_norm"),
    ("post_feedforward_layernorm", "ffn_post_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("self_attn.out_proj", "attn_out"),
    ("self_attn.o_proj", "attn_out"),
    ("attn.qkv", "attn_qkv"),
    ("attn.proj", "attn_out"),
    ("mlp.fc1", "ffn_up"),
    ("mlp.fc2", "ffn_down"),
    ("mlp.linear_fc1", "ffn_up"),
    ("mlp.linear_fc2", "ffn_down"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

const IN_MERGERS: Names = &[("norm", "norm"), ("linear_fc1", "fc1"), ("linear_fc2", "fc2")];

/// Whether a tensor is the tower's or the projector's. SigLIP's own head is neither.
pub(super) fn is_needed(name: &str) -> bool {
    let is_head = inner(name).starts_with("head.");
    PARTS.iter().any(|part| unwrapped(name).starts_with(part))
        && !is_head
        && !name.ends_with("inv_freq")
}

fn inner(name: &str) -> &str {
    let name = unwrapped(name);
    PARTS.iter().find_map(|part| name.strip_prefix(part)).map_or(name, inner)
}

/// `deepstack` has the layer that each of Qwen's further mergers reads.
pub(super) fn in_gguf(name: &str, deepstack: &[usize]) -> Option<String> {
    let name = inner(name).replace(".linear.", ".");
    let numbered = |list: &str| {
        let (number, rest) = name.strip_prefix(list)?.split_once('.')?;
        Some((number.parse::<usize>().ok()?, rest))
    };
    if let Some((layer, rest)) = numbered("layers.").or(numbered("blocks.")) {
        Some(format!("v.blk.{layer}.{}", translate(rest, IN_LAYERS)?))
    } else if let Some((merger, rest)) = numbered("deepstack_merger_list.") {
        Some(format!("v.deepstack.{}.{}", deepstack.get(merger)?, translate(rest, IN_MERGERS)?))
    } else {
        translate(&name, OUTSIDE_LAYERS)
    }
}

fn translate(name: &str, names: Names) -> Option<String> {
    names.iter().find_map(|(theirs, ours)| {
        let ending = name.strip_prefix(theirs).filter(|it| it.is_empty() || it.starts_with('.'))?;
        Some(format!("{ours}{ending}"))
    })
}
