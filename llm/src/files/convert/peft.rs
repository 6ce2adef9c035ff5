//! From a LoRA adapter as the PEFT library saves it to one in GGUF.

use std::collections::BTreeMap;
use std::io::Seek;
use std::path::Path;

use siskin_ggml::{Gguf, GgufWriter};

use super::json::Json;
use super::lazy::Lazy;
use super::names::{self, Place};
use super::safetensors::Weights;
use super::tensors::Tensors;
use super::{families, gather};
use crate::files::output::Input;
use crate::files::{AtPath, invalid, unsupported};
use crate::{Error, Result, resources};

pub(super) const CONFIG: &str = "adapter_config.json";
const WEIGHTS: &str = "adapter_model.safetensors";

/// The ends of the names of a module's two matrices, and what GGUF puts after the module's weight.
const HALVES: &[(&str, &str)] = &[
    (".lora_A.weight", ".lora_a"),
    (".lora_B.weight", ".lora_b"),
    (".lora_embedding_A", ".lora_a"),
    (".lora_embedding_B", ".lora_b"),
];

/// The adapter in `folder`, laid out for `model`, in a temporary file that has no name.
pub(crate) fn convert(folder: &Path, model: &Gguf) -> Result<Gguf> {
    if let Some(name) = [CONFIG, WEIGHTS].into_iter().find(|name| !folder.join(name).is_file()) {
        return Err(invalid(format!("this folder holds no LoRA adapter: it has no {name}")))
            .at(folder);
    }
    let scaling = Scaling::read(&Json::read(&folder.join(CONFIG))?)?;
    let weights = Weights::open_file(&folder.join(WEIGHTS))?;
    let architecture: &str = model.get("general.architecture")?;
    let key = |key: &str| model.get_opt(&format!("{architecture}.{key}")).ok().flatten();
    let inputs = lay_out(&weights, scaling, architecture, &key).at(folder)?;

    let mut header = GgufWriter::new();
    header.set("general.architecture", architecture).set("general.type", "adapter");
    header.set("general.name", &*folder.to_string_lossy()).set("adapter.type", "lora");
    write(header, inputs).at(folder)
}

/// What multiplies the product of the two matrices.
#[derive(Clone, Copy)]
struct Scaling {
    alpha: f32,
    /// Whether α is divided by the root of the rank, and not by the rank.
    is_stabilised: bool,
}

impl Scaling {
    fn read(config: &Json) -> Result<Self> {
        config.expect("peft_type", &["LORA"])?;
        ["use_dora", "use_qalora"].into_iter().try_for_each(|key| config.expect(key, &[false]))?;
        config.expect("alpha_pattern", &[BTreeMap::<String, serde_json::Value>::new()])?;
        ["layer_replication", "alora_invocation_tokens"]
            .into_iter()
            .try_for_each(|key| config.expect_none(key))?;
        let is_stabilised = config.get("use_rslora")?.unwrap_or(false);
        Ok(Self { alpha: config.positive("lora_alpha", None)?, is_stabilised })
    }

    fn apply(self, up: Lazy) -> Lazy {
        let rank = up.shape.last().copied().unwrap_or(1) as f32;
        let gain = self.alpha / if self.is_stabilised { rank.sqrt() } else { rank };
        up.map(move |_, value| value * gain)
    }
}

fn lay_out<'a>(
    weights: &'a Weights,
    scaling: Scaling,
    architecture: &str,
    key: &'a dyn Fn(&str) -> Option<usize>,
) -> Result<Vec<Input<'a>>> {
    // Falcon-H1's weights hold multipliers that its GGUF file does not tell.
    let family = families::of_architecture(architecture).filter(|_| architecture != "falcon-h1");
    let family = family
        .ok_or_else(|| unsupported(format!("an adapter for {architecture} must be a GGUF file")))?;
    let mut tensors = Tensors { all: BTreeMap::new(), key };
    let mut left_out = None;
    for (name, stored) in &weights.0 {
        let name = names::unwrapped(name);
        // PEFT saves a copy of an embedding that it adapts.
        if name.ends_with(".base_layer.weight") {
            continue;
        }
        if names::is_needless(name) {
            left_out.get_or_insert(name);
            continue;
        }
        let found = HALVES.iter().find_map(|(theirs, ours)| {
            // A draft head's layers are numbered from 0 too, and must not be taken for the model's.
            let module = name.strip_suffix(theirs).filter(|it| !it.starts_with("mtp."))?;
            let (place, None) = names::place(&format!("{module}.weight"), family, 0)? else {
                return None;
            };
            Some(Place { role: place.role + ours, ..place })
        });
        let place = found.ok_or_else(|| {
            Error::invalid_input(format!(
                "this adapter is not for this model: {name} has no place in it"
            ))
        })?;
        let tensor = Lazy::stored(stored).map_err(|error| error.about(format!("tensor {name}")))?;
        tensors.insert(place, name, tensor)?;
    }
    if let Some(name) = left_out {
        log::warn!("only the text model is adapted, so tensors such as {name} are left out");
    }
    tensors.edit_where(|role| role.ends_with(".lora_b"), |up| Ok(scaling.apply(up)))?;
    tensors.edit("token_embd.weight.lora_a", Lazy::transposed)?;
    (family.rearrange)(&mut tensors).and_then(|()| tensors.split_gates()).map_err(|error| {
        Error::invalid_input(format!("this adapter is not for this model: {error}"))
    })?;
    gather::inputs(tensors)
}

fn write(mut header: GgufWriter, inputs: Vec<Input>) -> Result<Gguf> {
    for input in &inputs {
        header.add_tensor(&input.name, &input.shape, input.data.tensor_type)?;
    }
    let mut file = tempfile::tempfile()?;
    let mut out = header.start(&mut file)?;
    for Input { shape, data, .. } in inputs {
        let len =
            shape.iter().fold(data.tensor_type.block_bytes(), |len, &it| len.saturating_mul(it));
        let mut bytes = resources::zeros(len, "to hold a tensor")?;
        (data.read)(0, &mut bytes)?;
        out.write(&bytes)?;
    }
    out.finish()?;
    let length = file.stream_position()?;
    Ok(Gguf::from_file(file, 0, length)?)
}
