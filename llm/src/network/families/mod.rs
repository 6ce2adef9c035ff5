//! The families of models. Each file says how one differs from the common decoder.

mod gemma3;
mod gemma4;
mod gpt2;
mod granite;
mod lfm2;
mod llama;
mod mistral3;
mod phi3;
mod qwen;
mod qwen35;
mod smollm3;

use siskin_ggml::Gguf;

use crate::{Error, ErrorKind, Result};
use prelude::{Decoder, FamilyReader};

/// What the families are written with.
mod prelude {
    pub(super) use crate::Result;
    pub(super) use crate::network::attention::{AttentionSpec, HEADS, KV_HEADS, WINDOW};
    pub(super) use crate::network::decoder::Decoder;
    pub(super) use crate::network::feed_forward::{Activation, FeedForward};
    pub(super) use crate::network::layers::Layer;
    pub(super) use crate::network::mixer::{LayerState, Mixer, Sequence};
    pub(super) use crate::network::parts::{Linear, Norm, product, split};
    pub(super) use crate::network::reader::FamilyReader;
    pub(super) use crate::network::rope::RopePairs;
    pub(super) use crate::network::weights::Weight;
}

type Describe = fn(FamilyReader) -> Result<Decoder>;

const FAMILIES: &[(&str, Describe)] = &[
    ("gemma3", gemma3::describe),
    ("gemma4", gemma4::describe),
    ("gpt2", gpt2::describe),
    ("granite", granite::describe),
    ("lfm2", lfm2::describe),
    ("llama", llama::describe),
    ("mistral3", mistral3::describe),
    ("phi3", phi3::describe),
    ("qwen2", qwen::describe_2),
    ("qwen3", qwen::describe_3),
    ("qwen35", qwen35::describe),
    ("qwen3moe", qwen::describe_3_moe),
    ("smollm3", smollm3::describe),
];

/// The families that can run, as a file's `general.architecture` names them.
pub fn architectures() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().map(|&(name, _)| name)
}

/// The family of a file. If it is not a model, the error says what it is.
pub(super) fn of(file: &Gguf) -> Result<(&'static str, Describe)> {
    let refuse = |kind, message: &str| Err(Error::new(kind, message).about(file.name()));
    let not_a_model = |what: &str| refuse(ErrorKind::InvalidInput, what);
    let architecture = file.get_opt::<&str>("general.architecture")?;
    match (file.get_opt::<&str>("general.type")?, architecture) {
        (Some("adapter"), _) => not_a_model(
            "this is a LoRA adapter, not a model; use a model that it has been merged into",
        ),
        (Some("mmproj"), _) | (_, Some("clip")) => not_a_model(
            "this is an mmproj file, which holds only a model's image or audio encoder; \
             use the model's main file",
        ),
        (Some("imatrix"), _) => not_a_model("this is an importance matrix, not a model"),
        _ if file.tensors().is_empty() => not_a_model("this file has no tensors, only metadata"),
        _ => {
            let architecture: &str = file.get("general.architecture")?;
            if let Some(&family) = FAMILIES.iter().find(|(name, _)| *name == architecture) {
                return Ok(family);
            }
            let known = architectures().collect::<Vec<_>>().join(", ");
            let message =
                format!("cannot run the architecture {architecture:?}; Siskin runs {known}");
            refuse(ErrorKind::Unsupported, &message)
        }
    }
}
