//! The first part of a model: from token ids to the rows that the layers work on.

use siskin_ggml::Node;

use super::lora::Updates;
use super::mixer::Sequence;
use super::parts::scaled;
use super::per_layer_inputs::{PerLayerInputs, PerLayerRows};
use super::weights::Weight;

/// The name of the graph's input of token ids.
pub(super) const IDS: &str = "ids";

pub(super) struct Inputs {
    pub embedding: Weight,
    pub updates: Updates,
    pub scale: Option<f32>,
    /// Learned positions, for a family without RoPE.
    pub position_embedding: Option<Weight>,
    pub per_layer: Option<PerLayerInputs>,
}

/// All that the layers read. They never see a token id.
pub(super) struct Embedded<'a, 'g> {
    /// One for each token.
    pub rows: Node<'g>,
    pub per_layer: Option<PerLayerRows<'a, 'g>>,
}

impl Inputs {
    pub fn new(embedding: Weight) -> Self {
        Self {
            embedding,
            updates: Updates::default(),
            scale: None,
            position_embedding: None,
            per_layer: None,
        }
    }

    pub fn embed<'g>(&self, sequence: &Sequence<'g>) -> Embedded<'_, 'g> {
        let graph = sequence.graph;
        let ids = graph.input::<u32>(IDS, sequence.tokens);
        let rows = self.updates.add_to_rows(self.embedding.look_up(graph, ids), ids);
        let mut rows = scaled(rows, self.scale);
        if let Some(table) = &self.position_embedding {
            rows += table.look_up(graph, sequence.positions);
        }
        Embedded { rows, per_layer: self.per_layer.as_ref().map(|inputs| inputs.embed(ids, rows)) }
    }
}
