//! The families of models. Each file says how one differs from the common decoder.

mod bert;
mod cohere2;
mod deepseek2;
mod exaone4;
mod falcon_h1;
mod gemma2;
mod gemma3;
mod gemma4;
mod glm4;
mod gpt2;
mod gpt_oss;
mod granite;
mod hunyuan;
mod lfm2;
mod llama;
mod mistral3;
mod modern_bert;
mod nemotron_h;
mod olmo2;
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
    pub(super) use crate::network::attention::{
        Attention, AttentionSpec, HEADS, KV_HEADS, QkNorm, WINDOW,
    };
    pub(super) use crate::network::decoder::Decoder;
    pub(super) use crate::network::draft_head::without_draft_layers;
    pub(super) use crate::network::feed_forward::{Activation, FeedForward};
    pub(super) use crate::network::layers::Layer;
    pub(super) use crate::network::mamba::Mamba;
    pub(super) use crate::network::mixer::{LayerState, Mixer, Sequence};
    pub(super) use crate::network::moe::{MoeSpec, dense_or_moe};
    pub(super) use crate::network::parts::{Linear, Norm, product, split};
    pub(super) use crate::network::reader::FamilyReader;
    pub(super) use crate::network::rope::RopePairs;
    pub(super) use crate::network::routing::{Gating, Routing};
    pub(super) use crate::network::weights::Weight;
}

type Describe = fn(FamilyReader) -> Result<Decoder>;

const FAMILIES: &[(&str, Describe)] = &[
    ("cohere2", cohere2::describe),
    ("deepseek2", deepseek2::describe),
    ("ernie4_5", llama::describe),
    ("exaone4", exaone4::describe),
    ("falcon-h1", falcon_h1::describe),
    ("gemma2", gemma2::describe),
    ("gemma3", gemma3::describe),
    ("gemma4", gemma4::describe),
    ("glm4", glm4::describe),
    ("gpt-oss", gpt_oss::describe),
    ("gpt2", gpt2::describe),
    ("granite", granite::describe),
    ("granitehybrid", granite::describe),
    ("granitemoe", granite::describe),
    ("hunyuan-dense", hunyuan::describe),
    ("lfm2", lfm2::describe),
    ("lfm2moe", lfm2::describe),
    ("llama", llama::describe),
    ("mistral3", mistral3::describe),
    ("nemotron_h", nemotron_h::describe),
    ("nemotron_h_moe", nemotron_h::describe),
    ("olmo2", olmo2::describe),
    ("phi3", phi3::describe),
    ("qwen2", qwen::describe_2),
    ("qwen3", qwen::describe_3),
    ("qwen35", qwen35::describe),
    ("qwen35moe", qwen35::describe),
    ("qwen3moe", qwen::describe_3_moe),
    ("qwen3vl", qwen::describe_3),
    ("qwen3vlmoe", qwen::describe_3_moe),
    ("smollm3", smollm3::describe),
];

/// The families that only embed and rank.
const ENCODERS: &[(&str, Describe)] = &[
    ("bert", bert::describe),
    ("gemma-embedding", gemma3::describe),
    ("modern-bert", modern_bert::describe),
    ("nomic-bert", bert::describe_nomic),
];

/// The others whose attention a file may turn to look both ways.
const CONVERTIBLE: &[&str] = &["gemma3", "llama", "qwen2", "qwen3"];

pub(super) fn is_causal(file: &Gguf, architecture: &str) -> bool {
    let looks_ahead =
        file.get(&format!("{architecture}.attention.causal")).is_ok_and(|it: bool| !it);
    !looks_ahead && ENCODERS.iter().all(|(name, _)| *name != architecture)
}

/// The families that can generate text, as a file's `general.architecture` names them.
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
            "this is a LoRA adapter, not a model; give it with --lora, beside its model",
        ),
        (Some("mmproj"), _) | (_, Some("clip")) => not_a_model(
            "this is an mmproj file, which holds only a model's image or audio encoder; \
             give it with --mmproj, beside the model's main file",
        ),
        (Some("imatrix"), _) => not_a_model("this is an importance matrix, not a model"),
        _ if file.tensors().is_empty() => not_a_model("this file has no tensors, only metadata"),
        _ => {
            let architecture: &str = file.get("general.architecture")?;
            let is_it = |family: &&(&str, Describe)| family.0 == architecture;
            match (ENCODERS.iter().find(is_it), FAMILIES.iter().find(is_it)) {
                (Some(&family), _) => return Ok(family),
                (_, Some(&family))
                    if is_causal(file, architecture) || CONVERTIBLE.contains(&architecture) =>
                {
                    return Ok(family);
                }
                (_, Some(_)) => {
                    return refuse(
                        ErrorKind::Unsupported,
                        &format!("cannot run a {architecture} model that looks ahead"),
                    );
                }
                (None, None) => {}
            }
            let known =
                Vec::from_iter(FAMILIES.iter().chain(ENCODERS).map(|family| family.0)).join(", ");
            let message =
                format!("cannot run the architecture {architecture:?}; Siskin runs {known}");
            refuse(ErrorKind::Unsupported, &message)
        }
    }
}
