//! Gives each of the hub's tensors its GGUF name and layout, and checks that none is left over.

use std::collections::BTreeMap;

use siskin_ggml::TensorType;

use super::{
    family::{Axis, Family, Module, OUTPUT},
    safetensors::{Stored, Weights},
    settings::Settings,
};
use crate::resources;
use crate::{
    Result,
    files::{
        invalid,
        output::{Data, Input},
        unsupported,
    },
};

const HEAD: &str = "lm_head.weight";

/// What the classes that wrap a text model put before its names.
const WRAPPERS: &[&str] = &["model.", "language_model.", "transformer."];

/// Tensors that a text model does not need: an image encoder, and tables that old versions saved.
fn is_needless(name: &str) -> bool {
    ["vision_tower.", "multi_modal_projector."].iter().any(|start| name.starts_with(start))
        || [".inv_freq", ".attn.bias", ".attn.masked_bias"].iter().any(|end| name.ends_with(end))
}

fn unwrapped(mut name: &str) -> &str {
    while let Some(inner) = WRAPPERS.iter().find_map(|wrapper| name.strip_prefix(wrapper)) {
        name = inner;
    }
    name
}

/// The tensors to write, and the number of tokens that they have rows for.
pub(super) fn list<'a>(
    weights: &'a Weights,
    settings: &Settings,
) -> Result<(Vec<Input<'a>>, usize)> {
    let (outer, layers) = settings.family.outer_modules();
    let mut unclaimed: BTreeMap<_, _> = (weights.0.iter())
        .map(|(name, stored)| (unwrapped(name), stored))
        .filter(|(name, _)| !is_needless(name))
        .collect();
    let embedding = format!("{}.weight", outer[0].0);
    // Of two tied matrices, a file may hold either.
    if settings.tied != Some(false)
        && !unclaimed.contains_key(embedding.as_str())
        && let Some(head) = unclaimed.remove(HEAD)
    {
        unclaimed.insert(&embedding, head);
    }
    let (embedding, head) = (unclaimed.get(embedding.as_str()), unclaimed.get(HEAD));
    let tokens = embedding.and_then(|stored| stored.shape.first().copied()).unwrap_or(0);
    // Fine-tuning can train the head apart and leave the configuration saying that it is tied.
    let is_tied = match (settings.tied, embedding, head) {
        (Some(true), Some(embedding), Some(head)) => head.has_values_of(embedding)?,
        (tied, _, head) => tied != Some(false) && head.is_none(),
    };
    let mut list = List { settings, tokens, unclaimed, inputs: Vec::new() };

    outer.iter().try_for_each(|&module| list.add("", "", module))?;
    if is_tied {
        list.unclaimed.remove(HEAD);
    } else {
        list.add("", "", OUTPUT)?;
    }
    for layer in 0..settings.layers {
        for module in settings.family.layer_modules() {
            list.add(&format!("{layers}.{layer}."), &format!("blk.{layer}."), module)?;
        }
    }
    if let Some(name) = list.unclaimed.keys().next() {
        let family = settings.family.name();
        return Err(unsupported(format!(
            "tensor {name:?} has no place in the {family} model that config.json describes"
        )));
    }
    if let Some(stretch) = settings.stretch {
        let pairs = settings.head as usize / 2;
        let data = Data::Computed(Box::new(move || Ok(stretch.divisors(pairs))));
        list.inputs.push(input("rope_freqs.weight".into(), vec![pairs], data));
    }
    Ok((list.inputs, tokens))
}

fn input(name: String, shape: Vec<usize>, data: Data) -> Input {
    Input { name, shape, plain_type: TensorType::F32, data }
}

struct List<'a, 's> {
    settings: &'s Settings,
    tokens: usize,
    unclaimed: BTreeMap<&'s str, &'a Stored>,
    inputs: Vec<Input<'a>>,
}

impl<'a> List<'a, '_> {
    fn add(&mut self, their_layer: &str, our_layer: &str, module: Module) -> Result<()> {
        let (theirs, ours, axes) = module;
        for (part, axes) in [("weight", axes), ("bias", &axes[..1])] {
            let name = format!("{their_layer}{theirs}.{part}");
            let Some(stored) = self.unclaimed.remove(name.as_str()) else {
                match part {
                    "bias" => continue,
                    _ => return Err(invalid(format!("tensor {name} is missing from the weights"))),
                }
            };
            let shape: Vec<_> = axes.iter().map(|&axis| self.size(axis)).collect();
            let edit = self.edit(ours, &shape, !our_layer.is_empty());
            let data =
                data(stored, &shape, edit).map_err(|why| why.about(format!("tensor {name}")))?;
            self.inputs.push(input(format!("{our_layer}{ours}.{part}"), shape, data));
        }
        Ok(())
    }

    fn size(&self, axis: Axis) -> usize {
        let Settings { positions, width, hidden, heads, kv_heads, head, .. } = *self.settings;
        let size = match axis {
            Axis::Tokens => return self.tokens,
            Axis::Positions => positions,
            Axis::Width => width,
            Axis::Hidden => hidden,
            Axis::Head => head,
            Axis::Queries => heads.saturating_mul(head),
            Axis::Keys => kv_heads.saturating_mul(head),
            Axis::QueriesKeysValues => width.saturating_mul(3),
        };
        size as usize
    }

    fn edit(&self, module: &str, shape: &[usize], in_layer: bool) -> Option<Edit> {
        let Settings { family, head, query_gain, .. } = *self.settings;
        match (family, module) {
            (Family::Llama, "attn_q" | "attn_k") => Some(Edit::Interleave { head: head as usize }),
            (Family::Gemma3, "attn_q_norm") => Some(Edit::AddOne { gain: query_gain }),
            (Family::Gemma3, _) if module.ends_with("_norm") => Some(Edit::AddOne { gain: 1.0 }),
            (Family::Gpt2, _) if in_layer && shape.len() == 2 => Some(Edit::Transpose),
            _ => None,
        }
    }
}

/// How a tensor in GGUF differs from the hub's.
#[derive(Clone, Copy, PartialEq)]
enum Edit {
    /// The hub rotates the two halves of a head, and GGUF's llama rotates neighbours.
    Interleave { head: usize },
    /// The hub's Gemma adds 1 to a norm's weights as it runs.
    AddOne { gain: f32 },
    /// The hub's GPT-2 stores (inputs, outputs).
    Transpose,
}

fn data<'a>(stored: &'a Stored, shape: &[usize], edit: Option<Edit>) -> Result<Data<'a>> {
    let stored_type = stored.checked_type()?;
    let mut expected = shape.to_vec();
    if edit == Some(Edit::Transpose) {
        expected.reverse();
    }
    if stored.shape != expected {
        let found = &stored.shape;
        return Err(invalid(format!(
            "its shape is {found:?}, but config.json implies {expected:?}"
        )));
    }
    let rows = shape[0];
    Ok(match edit {
        None => Data::Stored(stored_type, Box::new(|at, buffer| stored.read_at(at, buffer))),
        Some(edit) => Data::Computed(Box::new(move || edit.apply(&stored.to_f32()?, rows))),
    })
}

impl Edit {
    /// The values as GGUF has them, in so many rows.
    fn apply(self, values: &[f32], rows: usize) -> Result<Vec<f32>> {
        let columns = values.len() / rows;
        let mut edited = resources::zeros(values.len(), "to hold a tensor")?;
        for (row, out) in edited.chunks_mut(columns).enumerate() {
            match self {
                Self::Interleave { head } => {
                    let within = row % head;
                    let from = row - within + within / 2 + within % 2 * (head / 2);
                    out.copy_from_slice(&values[from * columns..][..columns]);
                }
                Self::AddOne { gain } => out[0] = (values[row] + 1.0) * gain,
                Self::Transpose => {
                    let column = values[row..].iter().step_by(rows);
                    out.iter_mut().zip(column).for_each(|(out, value)| *out = *value);
                }
            }
        }
        Ok(edited)
    }
}
