//! The first part of a model: from token ids to the rows that the layers work on.

use siskin_ggml::{Node, Size};

use super::lora::Updates;
use super::mixer::Sequence;
use super::parts::{Norm, normed, scaled};
use super::per_layer_inputs::{PerLayerInputs, PerLayerRows};
use super::pictures::{PictureFeatures, PictureInputs};
use super::reader::FamilyReader;
use super::weights::Weight;
use crate::{ModelKind, Result};

/// The name of the graph's input of token ids.
pub(super) const IDS: &str = "ids";
/// That of their types, if they have those.
pub(super) const TYPES: &str = "types";

pub(super) struct Inputs {
    pub embedding: Weight,
    pub updates: Updates,
    pub scale: Option<f32>,
    /// Learned positions, for a family without RoPE.
    pub position_embedding: Option<Weight>,
    pub per_layer: Option<PerLayerInputs>,
    pub types: Option<TokenTypes>,
    pub norm: Option<Norm>,
    pub pictures: Option<PictureInputs>,
}

/// BERT's embeddings for the first text of a pair, and for the second.
pub(super) struct TokenTypes {
    table: Weight,
    /// The token that ends the first. Without it, all tokens have the first type.
    pub separator: Option<u32>,
}

impl TokenTypes {
    pub fn read(model: FamilyReader) -> Result<Option<Self>> {
        const TABLE: &str = "token_types.weight";
        if !model.has(TABLE) {
            return Ok(None);
        }
        let (file, count) = (model.file(), model.rows(TABLE)?);
        // RoBERTa's tokenizers give both texts one type.
        let has_pairs = ModelKind::of(file) == ModelKind::Reranker
            && count > 1
            && file.get_opt("tokenizer.ggml.model")? == Some("bert");
        let separator = file.get_opt("tokenizer.ggml.seperator_token_id")?.filter(|_| has_pairs);
        Ok(Some(Self { table: model.floats(TABLE, &[count, model.width])?, separator }))
    }

    fn embed<'g>(&self, sequence: &Sequence<'g>, width: Size) -> Node<'g> {
        let count = self.table.info().value_count() as usize / width.fixed().unwrap_or(1);
        let table = self.table.shaped(sequence.graph, (count, width));
        match self.separator {
            Some(_) => table.rows(sequence.graph.input::<u32>(TYPES, sequence.tokens)),
            None => table.slice(0, ..1),
        }
    }
}

/// All that the layers read. They never see a token id.
pub(super) struct Embedded<'a, 'g> {
    /// One for each token.
    pub rows: Node<'g>,
    pub per_layer: Option<PerLayerRows<'a, 'g>>,
    pub pictures: Option<PictureFeatures<'g>>,
}

impl<'g> From<Node<'g>> for Embedded<'_, 'g> {
    fn from(rows: Node<'g>) -> Self {
        Self { rows, per_layer: None, pictures: None }
    }
}

impl Inputs {
    pub fn new(embedding: Weight) -> Self {
        Self {
            embedding,
            updates: Updates::default(),
            scale: None,
            position_embedding: None,
            per_layer: None,
            types: None,
            norm: None,
            pictures: None,
        }
    }

    pub fn embed<'g>(&self, sequence: &mut Sequence<'g>) -> Embedded<'_, 'g> {
        let graph = sequence.graph;
        let ids = graph.input::<u32>(IDS, sequence.tokens);
        let rows = self.updates.add_to_rows(self.embedding.look_up(graph, ids), ids);
        let mut rows = scaled(rows, self.scale);
        let pictures = self.pictures.map(|inputs| inputs.declare(sequence));
        rows = pictures.map_or(rows, |pictures| pictures.replace_in(rows));
        if let Some(types) = &self.types {
            rows += types.embed(sequence, rows.size(1));
        }
        if let Some(table) = &self.position_embedding {
            rows += table.look_up(graph, sequence.positions);
        }
        let per_layer = self.per_layer.as_ref().map(|inputs| inputs.embed(ids, rows));
        Embedded { rows: normed(rows, &self.norm), per_layer, pictures }
    }
}
