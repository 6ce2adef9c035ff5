//! The families that can be converted. Each file says how the hub describes and stores a few.
//!
//! None lists its tensors or their shapes: the description that runs a family checks the result.

mod bert;
mod cohere2;
mod deepseek;
mod falcon_h1;
mod gemma;
mod gpt2;
mod gpt_oss;
mod granite;
mod lfm2;
mod llama;
mod nemotron_h;
mod olmo;
mod phi3;
mod qwen;
mod qwen35;

use super::json::Json;
use super::names::Names;
use super::settings::Settings;
use super::tensors::Tensors;
use crate::Result;
use crate::files::unsupported;

/// What the families are written with.
mod prelude {
    pub(super) use serde_json::json;

    pub(super) use super::{Family, USUAL};
    pub(super) use crate::Result;
    pub(super) use crate::files::convert::lazy::Lazy;
    pub(super) use crate::files::convert::names::Names;
    pub(super) use crate::files::convert::rope;
    pub(super) use crate::files::convert::settings::{Gain, Settings};
    pub(super) use crate::files::convert::tensors::Tensors;
    pub(super) use crate::files::invalid;

    /// The values of the key `expert_gating_func`.
    pub(super) const SOFTMAX: u32 = 1;
    pub(super) const SIGMOID: u32 = 2;
}

pub(super) struct Family {
    /// What `config.json` may call it.
    model_types: &'static [&'static str],
    /// What GGUF may call it. It is the first, unless `settings` chooses another.
    pub architectures: &'static [&'static str],
    /// Whether unknown settings only get a warning, since the first release converted such folders.
    pub is_lenient: bool,
    pub settings: fn(&mut Settings) -> Result<()>,
    /// The names in a layer that are its own.
    pub names: Names,
    /// Those outside the layers.
    pub outer: Names,
    /// The starts of the names of tensors that are left out.
    pub needless: &'static [&'static str],
    pub rearrange: fn(&mut Tensors) -> Result<()>,
}

const USUAL: Family = Family {
    model_types: &[],
    architectures: &[],
    is_lenient: false,
    settings: Settings::decoder,
    names: &[],
    outer: &[],
    needless: &[],
    rearrange: |_| Ok(()),
};

const FAMILIES: &[Family] = &[
    llama::LLAMA,
    llama::MIXTRAL,
    llama::MISTRAL3,
    llama::SMOLLM3,
    llama::ERNIE,
    llama::HUNYUAN,
    llama::IDEFICS3,
    qwen::QWEN2,
    qwen::QWEN3,
    qwen::QWEN3_MOE,
    qwen::QWEN3_VL,
    qwen35::QWEN35,
    gemma::GEMMA2,
    gemma::GEMMA3,
    gemma::GEMMA4,
    gpt2::GPT2,
    gpt_oss::GPT_OSS,
    granite::GRANITE,
    lfm2::LFM2,
    nemotron_h::NEMOTRON_H,
    falcon_h1::FALCON_H1,
    deepseek::DEEPSEEK,
    olmo::OLMO,
    olmo::EXAONE4,
    cohere2::COHERE2,
    phi3::PHI3,
    phi3::GLM4,
    bert::BERT,
    bert::NOMIC,
    bert::MODERN_BERT,
];

pub(super) fn of_model_type(config: &Json) -> Result<&'static Family> {
    let model_type = config.get::<&str>("model_type")?.unwrap_or_default();
    FAMILIES.iter().find(|family| family.model_types.contains(&model_type)).ok_or_else(|| {
        let known =
            Vec::from_iter(FAMILIES.iter().flat_map(|it| it.model_types).copied()).join(", ");
        config.blame(unsupported(format!(
            "the model_type {model_type:?} cannot be converted (these can: {known}); look for a \
             GGUF version of the model"
        )))
    })
}

pub(super) fn of_architecture(architecture: &str) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| family.architectures.contains(&architecture))
}
