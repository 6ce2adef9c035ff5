//! LoRA: adapters add the product of two thin matrices to some of a model's.
//!
//! The model's own weights stay as they are, quantised too. Each token has a scale for each adapter,
//! so that sequences which choose differently can share a pass.

use std::sync::Arc;

use siskin_ggml::Node;

use super::WANTED;
use super::weights::{Storage, Weight, Weights};
use crate::{Error, Result};

/// The name of the graph's input of shape (tokens, adapters).
pub(super) const ADAPTER_SCALES: &str = "adapter_scales";

/// Far beyond any that is of use, and far short of those that overflow.
const MOST_SCALE: f32 = 100.0;

const EMBEDDING: &str = "token_embd.weight";

/// How strongly each adapter applies. Sequences share what they have read only if these are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AdapterScales(Arc<[u32]>);

impl AdapterScales {
    pub fn new(scales: &[f32], adapters: usize) -> Result<Self> {
        if scales.len() > adapters {
            let message = format!("there are {} scales for {adapters} adapters", scales.len());
            return Err(Error::invalid_input(message));
        }
        if let Some(scale) = scales.iter().find(|scale| !(..=MOST_SCALE).contains(&scale.abs())) {
            return Err(Error::invalid_input(format!(
                "an adapter's scale is {scale}, and must be within ±{MOST_SCALE}"
            )));
        }
        // Adding 0 makes the two zeros one.
        let scale = |adapter| scales.get(adapter).map_or(0.0f32, |scale| scale + 0.0);
        Ok(Self((0..adapters).map(|adapter| scale(adapter).to_bits()).collect()))
    }

    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

/// What all the adapters add to one weight.
#[derive(Clone, Default)]
pub(super) struct Updates(Vec<Update>);

#[derive(Clone)]
struct Update {
    adapter: usize,
    /// α over the rank.
    gain: f32,
    down: Weight,
    up: Weight,
}

impl Updates {
    /// `shape` is that of the model's weight: (outputs, inputs), after the experts if it has them.
    pub fn read(
        adapters: &[Weights],
        name: &str,
        layer: Option<usize>,
        shape: &[usize],
    ) -> Result<Self> {
        let [down, up] = ["a", "b"].map(|half| format!("{name}.lora_{half}"));
        let (stack, &[outputs, inputs]) = shape.split_last_chunk().expect("it is a matrix");
        let mut updates = Vec::new();
        for (adapter, weights) in adapters.iter().enumerate() {
            let Some(found) = weights.file.tensor_opt(&up) else { continue };
            let rank = found.shape().last().copied().unwrap_or(0).max(1);
            let claim = |name: &str, matrix: [usize; 2]| {
                let shape = [stack, &matrix].concat();
                match weights.file.tensor(name)?.shape() {
                    found if found == shape => weights.claim(name, layer, &shape, Storage::Packed),
                    found => Err(misfit(
                        weights,
                        format!("{name} has the shape {found:?}, where the model needs {shape:?}"),
                    )),
                }
            };
            // An embedding's first half is a table too, with a row for each token.
            let [first, second] = match name {
                EMBEDDING => [[outputs, rank], [inputs, rank]],
                _ => [[rank, inputs], [outputs, rank]],
            };
            let alpha = weights.file.get_opt::<f32>("adapter.lora.alpha")?.filter(|&it| it != 0.0);
            let gain = alpha.map_or(1.0, |alpha| alpha / rank as f32);
            updates.push(Update {
                adapter,
                gain,
                down: claim(&down, first)?,
                up: claim(&up, second)?,
            });
        }
        Ok(Self(updates))
    }

    /// What they add to the `product` of `x` and the model's weight. If it is made before that product,
    /// the sum is fused into the product, with all that follows.
    pub fn of<'g>(
        &self,
        x: Node<'g>,
        product: impl Fn(Node<'g>, &Weight) -> Node<'g>,
    ) -> Option<Node<'g>> {
        let change = |it: &Update| Some(product(it.scaled(product(x, &it.down))?, &it.up));
        self.0.iter().filter_map(change).reduce(|sum, change| sum + change)
    }

    /// Adds to an embedding's `rows`.
    pub fn add_to_rows<'g>(&self, rows: Node<'g>, ids: Node<'g>) -> Node<'g> {
        self.0.iter().fold(rows, |sum, update| {
            let thin = update.scaled(update.down.look_up(ids.graph(), ids));
            thin.map_or(sum, |thin| sum + thin.linear(update.up.tensor()))
        })
    }
}

impl Update {
    /// Each row times its token's scale. A draft head's graph has no scales, and so no adapters.
    fn scaled<'g>(&self, thin: Node<'g>) -> Option<Node<'g>> {
        let mut scales = thin.graph().find_input(ADAPTER_SCALES)?;
        if scales.size(0) != thin.size(0) {
            scales = scales.rows(thin.graph().find_input(WANTED)?);
        }
        let mut shape = thin.shape();
        shape[1..].fill(1.into());
        Some(thin * scales.slice(1, self.adapter..=self.adapter).reshape(shape) * self.gain)
    }
}

/// Refuses an adapter of another family, and one with a tensor that nothing claimed.
pub(super) fn refuse_misfits(adapter: &Weights, architecture: &str) -> Result<()> {
    let own: &str = adapter.file.get("general.architecture")?;
    if own != architecture {
        return Err(misfit(adapter, format!("it is for {own}, and the model is {architecture}")));
    }
    adapter
        .leftovers()
        .next()
        .map_or(Ok(()), |name| Err(misfit(adapter, format!("{name} has no place in the model"))))
}

fn misfit(adapter: &Weights, cause: String) -> Error {
    // One that was converted from a folder has no path, and is named after the folder.
    let folder =
        adapter.file.get::<&str>("general.name").ok().filter(|_| adapter.file.paths().is_empty());
    Error::invalid_input(format!("this adapter is not for this model: {cause}"))
        .about(folder.unwrap_or(adapter.file.name()))
}
