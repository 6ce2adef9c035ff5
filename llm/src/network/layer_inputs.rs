//! Per-layer inputs: a few values that each token brings to each layer, as in Gemma 4.

use std::f32::consts::FRAC_1_SQRT_2;

use siskin_ggml::Node;

use super::decoder::Sequence;
use super::parts::{Linear, Norm, product};
use super::source::Source;
use super::weights::Weight;
use crate::Result;

pub(super) struct LayerInputs {
    /// The number of values for one layer.
    size: usize,
    width: usize,
    table: Weight,
    projection: Linear,
    norm: Norm,
    inlets: Vec<Inlet>,
}

/// How one layer takes its input in.
struct Inlet {
    gate: Linear,
    projection: Linear,
    norm: Norm,
}

/// The inputs of all layers, in a graph.
pub(super) struct Prepared<'a, 'g> {
    inputs: &'a LayerInputs,
    values: Node<'g>,
}

impl LayerInputs {
    pub fn read(model: Source, size: usize) -> Result<Self> {
        let (width, all) = (model.width, product(model.layers, size));
        let vocabulary = model.rows("token_embd.weight")?;
        let inlets = (0..model.layers).map(|index| model.layer(index)).map(|layer| {
            Ok(Inlet {
                gate: Linear::read(layer, "inp_gate", size, width)?,
                projection: Linear::read(layer, "proj", width, size)?,
                norm: Norm::read(layer, "post_norm")?,
            })
        });
        Ok(Self {
            size,
            width,
            table: model.table("per_layer_token_embd.weight", &[vocabulary, all])?,
            projection: Linear::read(model, "per_layer_model_proj", all, width)?,
            norm: Norm::read_sized(model, "per_layer_proj_norm", size)?,
            inlets: inlets.collect::<Result<_>>()?,
        })
    }

    pub fn prepare<'g>(&self, ids: Node<'g>, embedded: Node<'g>) -> Prepared<'_, 'g> {
        let (tokens, layers, size) = (ids.size(0), self.inlets.len(), self.size);
        let own = self.table.look_up(ids.graph(), ids) * (size as f32).sqrt();
        let projected = self.projection.apply(embedded) / (self.width as f32).sqrt();
        let projected = self.norm.apply(projected.reshape((tokens, layers, size)));
        let values = (own + projected.reshape((tokens, layers * size))) * FRAC_1_SQRT_2;
        Prepared { inputs: self, values }
    }
}

impl<'g> Prepared<'_, 'g> {
    /// What a layer adds to `x`.
    pub fn change(&self, layer: usize, x: Node<'g>, sequence: &Sequence<'g>) -> Node<'g> {
        let (inlet, size) = (&self.inputs.inlets[layer], self.inputs.size);
        let input = sequence.needed(self.values.slice(-1, layer * size..(layer + 1) * size));
        inlet.norm.apply(inlet.projection.apply(inlet.gate.apply(x).gelu_tanh() * input))
    }
}
