//! Finds a place for each of a folder's tensors, and lays them out as GGUF has them.

use std::collections::BTreeMap;

use siskin_ggml::TensorType;

use super::lazy::Lazy;
use super::names::{self, Place};
use super::prequantized;
use super::safetensors::{Stored, Weights};
use super::settings::{Gain, Settings};
use super::tensors::Tensors;
use crate::files::output::Input;
use crate::files::{invalid, unsupported};
use crate::{Error, Result};

const EMBEDDING: &str = "token_embd.weight";
const OUTPUT: &str = "output.weight";

/// What is to be written.
pub(super) struct Gathered<'a> {
    pub inputs: Vec<Input<'a>>,
    /// The hub's name for each of GGUF's.
    pub origins: Vec<(String, &'a str)>,
    /// The number of tokens that the embedding has rows for.
    pub tokens: usize,
    /// The number of layers for multi-token prediction.
    pub draft_layers: u32,
}

pub(super) fn gather<'a>(
    weights: &'a Weights,
    dense_heads: &'a [(&'static str, Weights)],
    settings: &Settings,
    key: &'a dyn Fn(&str) -> Option<usize>,
) -> Result<Gathered<'a>> {
    let mut tensors = Tensors { all: BTreeMap::new(), key };
    let packed = place_all(weights, settings, &mut tensors)?;
    tie(&mut tensors, settings)?;
    tensors.edit("ssm_a", |logs| Ok(logs.map(|_, log| -log.exp())))?;
    tensors.edit_where(
        |role| role.ends_with("conv1d.weight") || role.ends_with("conv.weight"),
        |taps| {
            let shape = taps.shape.iter().copied().enumerate().filter(|&axis| axis != (1, 1));
            taps.clone().reshape(shape.map(|(_, size)| size).collect())
        },
    )?;
    (settings.family.rearrange)(&mut tensors)?;
    tensors.split_gates()?;
    for Gain { role, runs } in &settings.gains {
        tensors.edit(role, |tensor| {
            let (runs, row) =
                (runs.clone(), tensor.len() / tensor.shape.first().map_or(1, |&it| it as u64));
            let gain =
                move |place| runs.iter().find(|run| place / row < run.1).map_or(1.0, |run| run.0);
            Ok(tensor.map(move |place, value| value * gain(place)))
        })?;
    }
    for (name, values) in &settings.tables {
        tensors.insert(outer(name), "of RoPE", Lazy::vector(values.clone()))?;
    }

    for (head, weights) in dense_heads {
        for (name, stored) in &weights.0 {
            let ending = name
                .strip_prefix("linear")
                .ok_or_else(|| unsupported(format!("a dense head has the tensor {name:?}")))?;
            tensors.insert(outer(&format!("{head}{ending}")), name, Lazy::stored(stored)?)?;
        }
    }

    let embedding = tensors.all.get(&outer(EMBEDDING));
    let tokens = embedding.and_then(|(_, rows)| rows.shape.first().copied());
    let tokens =
        tokens.ok_or_else(|| invalid("the token embedding is missing from the weights"))?;
    let layers =
        tensors.all.keys().filter_map(|place| place.layer).max().map_or(0, |last| last + 1);
    let origins = tensors.all.iter().map(|(place, (origin, _))| (place.name(), *origin)).collect();
    let mut inputs = inputs(tensors)?;
    inputs.extend(packed);
    Ok(Gathered { inputs, origins, tokens, draft_layers: layers.saturating_sub(settings.layers) })
}

pub(super) fn inputs<'a>(tensors: Tensors<'a>) -> Result<Vec<Input<'a>>> {
    let input = |(place, (_, tensor)): (Place, (_, Lazy<'a>))| {
        let (name, shape) = (place.name(), tensor.shape.clone());
        Ok(Input {
            name,
            shape,
            plain_type: TensorType::F32,
            is_final: false,
            data: tensor.into_data()?,
        })
    };
    tensors.all.into_iter().map(input).collect()
}

fn outer(role: &str) -> Place {
    Place { layer: None, role: role.into() }
}

/// Adds the tensors that are floats, and gives those that stay as they are packed.
fn place_all<'a>(
    weights: &'a Weights,
    settings: &Settings,
    tensors: &mut Tensors<'a>,
) -> Result<Vec<Input<'a>>> {
    let (mut packed, mut experts) = (Vec::new(), BTreeMap::<_, BTreeMap<_, _>>::new());
    let companion = |name: &str, ending: &str| weights.0.get(&format!("{name}{ending}"));
    for (whole, stored) in &weights.0 {
        let name = names::unwrapped(whole);
        let is_unused_head = name.starts_with("mtp.") && settings.draft_layers == 0;
        let is_left_out = settings.family.needless.iter().any(|start| name.starts_with(start));
        if names::is_needless(name) || is_left_out || is_unused_head || is_scale(whole, weights) {
            continue;
        }
        let about = |error: Error| error.about(format!("tensor {name}"));
        let found =
            names::place(name.trim_end_matches("_blocks"), settings.family, settings.layers);
        let last = settings.layers.saturating_add(settings.draft_layers);
        let (place, expert) =
            found.filter(|(place, _)| place.layer < Some(last)).ok_or_else(|| {
                let family = settings.architecture;
                unsupported(format!(
                    "tensor {name:?} has no place in the {family} model that config.json describes"
                ))
            })?;
        if let Some(scales) = whole.strip_suffix("_blocks").and_then(|it| companion(it, "_scales"))
        {
            packed.extend(repack(&place, [stored, scales]).map_err(about)?);
            continue;
        }
        let tensor = match companion(whole, "_scale_inv").or(companion(whole, "_scale")) {
            Some(scales) if stored.dtype == prequantized::FP8 => Lazy::stored(scales)
                .and_then(|it| prequantized::widen(stored, it, settings.scaled_block)),
            _ => Lazy::stored(stored),
        };
        match expert {
            Some(expert) => {
                _ = experts.entry(place).or_default().insert(expert, (name, tensor.map_err(about)?))
            }
            None => tensors.insert(place, name, tensor.map_err(about)?)?,
        }
    }
    for (place, each) in experts {
        let (origin, is_whole) =
            (each.values().next().map_or("", |it| it.0), each.keys().copied().eq(0..each.len()));
        let stack = is_whole.then(|| Lazy::stack(each.into_values().map(|(_, it)| it).collect()));
        let stack = stack.unwrap_or_else(|| Err(invalid("some of its experts are missing")));
        tensors.insert(
            place,
            origin,
            stack.map_err(|error| error.about(format!("tensor {origin}")))?,
        )?;
    }
    Ok(packed)
}

/// Whether it holds the scales of another tensor, which has few bits.
fn is_scale(name: &str, weights: &Weights) -> bool {
    let fp8 = name.strip_suffix("_scale_inv").or(name.strip_suffix("_scale"));
    let mxfp4 = name.strip_suffix("_scales").map(|module| format!("{module}_blocks"));
    fp8.and_then(|it| weights.0.get(it)).is_some_and(|it| it.dtype == prequantized::FP8)
        || mxfp4.is_some_and(|it| weights.0.contains_key(&it))
}

/// In MXFP4, the gate has every other row of its pair.
fn repack<'a>(place: &Place, halves: [&'a Stored; 2]) -> Result<Vec<Input<'a>>> {
    let name = place.name();
    let parts: &[&str] = if name.contains("gate_up") { &["gate", "up"] } else { &[""] };
    let part = |(first, part)| {
        prequantized::repack(name.replace("gate_up", part), halves, first, parts.len())
    };
    parts.iter().copied().enumerate().map(part).collect()
}

/// Drops the output matrix if it is tied to the embedding, unless a gain makes the two differ.
fn tie(tensors: &mut Tensors, settings: &Settings) -> Result<()> {
    let [embedding, output] = [EMBEDDING, OUTPUT].map(|role| tensors.all.remove(&outer(role)));
    let (embedding, mut output) =
        match (settings.tied.filter(|_| !settings.encodes()), embedding, output) {
            (Some(false), _, None) => {
                return Err(invalid("tensor lm_head.weight is missing from the weights"));
            }
            // Of two tied matrices, a file may hold either.
            (None | Some(true), None, output) => (output, None),
            // Fine-tuning can train the head apart and leave the configuration saying that it is tied.
            (Some(true), Some(embedding), Some(output)) if output.1.equals(&embedding.1)? => {
                (Some(embedding), None)
            }
            (_, embedding, output) => (embedding, output),
        };
    if settings.gains.iter().any(|gain| [EMBEDDING, OUTPUT].contains(&gain.role)) {
        output = output.or(embedding.clone());
    }
    let both = [(EMBEDDING, embedding), (OUTPUT, output)].into_iter();
    tensors.all.extend(both.filter_map(|(role, tensor)| Some((outer(role), tensor?))));
    Ok(())
}
