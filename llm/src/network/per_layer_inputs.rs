//! Per-layer inputs: a few values that each token brings to each layer, as in Gemma 4.

use std::f32::consts::FRAC_1_SQRT_2;

use siskin_ggml::Node;

use super::mixer::Sequence;
use super::parts::{Linear, Norm, product};
use super::reader::FamilyReader;
use super::weights::Weight;
use crate::Result;

pub(super) struct PerLayerInputs {
    /// The number of values for one layer.
    size: usize,
    width: usize,
    table: Weight,
    projection: Linear,
    norm: Norm,
    gates: Vec<PerLayerGate>,
}

/// The weights with which one layer gates its input and adds it to the residual stream.
struct PerLayerGate {
    gate: Linear,
    projection: Linear,
    norm: Norm,
}

/// The inputs of all layers, in a graph.
pub(super) struct PerLayerRows<'a, 'g> {
    inputs: &'a PerLayerInputs,
    values: Node<'g>,
}

impl PerLayerInputs {
    pub fn read(model: FamilyReader, size: usize) -> Result<Self> {
        let (width, all) = (model.width, product(model.layers, size));
        let vocabulary = model.rows("token_embd.weight")?;
        let gates = (0..model.layers).map(|index| model.layer(index)).map(|layer| {
            Ok(PerLayerGate {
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
            gates: gates.collect::<Result<_>>()?,
        })
    }

    pub fn embed<'g>(&self, ids: Node<'g>, embedded: Node<'g>) -> PerLayerRows<'_, 'g> {
        let (tokens, layers, size) = (ids.size(0), self.gates.len(), self.size);
        let own = self.table.look_up(ids.graph(), ids) * (size as f32).sqrt();
        let projected = self.projection.apply(embedded) / (self.width as f32).sqrt();
        let projected = self.norm.apply(projected.reshape((tokens, layers, size)));
        let values = (own + projected.reshape((tokens, layers * size))) * FRAC_1_SQRT_2;
        PerLayerRows { inputs: self, values }
    }
}

impl<'g> PerLayerRows<'_, 'g> {
    /// What a layer adds to `x`.
    pub fn change(&self, index: usize, x: Node<'g>, sequence: &Sequence<'g>) -> Node<'g> {
        let (layer, size) = (&self.inputs.gates[index], self.inputs.size);
        let input = sequence.needed(self.values.slice(-1, index * size..(index + 1) * size));
        layer.norm.apply(layer.projection.apply(layer.gate.apply(x).gelu_tanh() * input))
    }
}
