//! Multi-token prediction (MTP): one more layer, which guesses the token after the next from the
//! model's last hidden state and the next token.

use siskin_ggml::Graph;

use super::decoder::Decoder;
use super::head::{Head, Output};
use super::inputs::{Embedded, Inputs};
use super::layers::{Layer, Layers};
use super::mixer::{CacheTypes, Sequence};
use super::parts::{Linear, Norm, normed, product};
use super::reader::FamilyReader;
use super::{HIDDEN, LOGITS, WANTED};
use crate::Result;

/// The name of its graph's input of hidden states, one for each token.
pub(super) const EARLIER_HIDDEN: &str = "earlier_hidden";

const LAYERS: &str = "nextn_predict_layers";
const PROJECTION: &str = "nextn.eh_proj";

pub(super) struct DraftHead {
    inputs: Inputs,
    token_norm: Norm,
    hidden_norm: Norm,
    projection: Linear,
    layers: Layers,
    head: Head,
}

impl DraftHead {
    /// Reads a decoder whose last blocks may be draft heads. The first of those is read too, if it
    /// is there and is wanted.
    pub fn read_decoder<'a>(
        model: FamilyReader<'a>,
        read_layer: impl FnMut(FamilyReader<'a>) -> Result<Layer>,
        read_draft_layer: impl FnOnce(FamilyReader<'a>) -> Result<Layer>,
    ) -> Result<Decoder> {
        let (all, layers) = (model.layers, without_draft_layers(model)?.layers);
        let mut decoder = Decoder::read(model.with_layers(layers), read_layer)?;
        let block = model.layer(layers);
        if layers < all && model.wants_draft_head() && block.has(&format!("{PROJECTION}.weight")) {
            decoder.draft_head = Some(Self::read(block, read_draft_layer(block)?, &decoder)?);
        }
        Ok(decoder)
    }

    /// Where it has no embedding, last norm or output matrix of its own, it shares the model's.
    fn read(block: FamilyReader, layer: Layer, model: &Decoder) -> Result<Self> {
        let (mut embedding, mut head) = (model.inputs.embedding.clone(), model.head.clone());
        let shape = embedding.info().shape().to_vec();
        if block.has("nextn.embed_tokens.weight") {
            embedding = block.table("nextn.embed_tokens.weight", &shape)?;
        }
        if block.has("nextn.shared_head_norm.weight") {
            head.norm = Some(Norm::read(block, "nextn.shared_head_norm")?);
        }
        if block.has("nextn.shared_head_head.weight") {
            head.output = Output::Logits(Linear::read(
                block,
                "nextn.shared_head_head",
                shape[0],
                block.width,
            )?);
        }
        Ok(Self {
            inputs: Inputs::new(embedding),
            token_norm: Norm::read(block, "nextn.enorm")?,
            hidden_norm: Norm::read(block, "nextn.hnorm")?,
            projection: Linear::read(block, PROJECTION, block.width, product(2, block.width))?,
            layers: Layers { stack: vec![layer], residual_scale: None },
            head,
        })
    }

    /// The number of its block in the file.
    pub fn index(&self) -> usize {
        self.layers.stack[0].index
    }

    /// From tokens, and the hidden state before each, to the wanted rows of its own hidden states
    /// and logits.
    pub fn forward(&self, graph: &Graph, cache_types: CacheTypes) {
        let mut sequence = Sequence::new(graph, cache_types);
        let tokens = self.token_norm.apply(self.inputs.embed(&mut sequence).rows);
        let earlier = graph.input::<f32>(EARLIER_HIDDEN, (sequence.tokens, tokens.size(1)));
        let both = graph.concat(&[tokens, self.hidden_norm.apply(earlier)], -1);
        let input = Embedded::from(self.projection.apply(both));
        let wanted = graph.input::<u32>(WANTED, graph.dim(WANTED));
        let hidden =
            normed(self.layers.forward(input, &mut sequence, Some(wanted)), &self.head.norm);
        graph.output(HIDDEN, hidden);
        graph.output(LOGITS, self.head.apply(hidden, &sequence, wanted));
    }
}

/// The model without its last blocks, if those are draft heads.
pub(super) fn without_draft_layers(model: FamilyReader) -> Result<FamilyReader> {
    let drafts = model.switch(LAYERS)?.unwrap_or(0);
    if drafts >= model.layers {
        return Err(model.impossible(LAYERS, drafts));
    }
    let layers = model.layers - drafts;
    (layers..model.layers).for_each(|index| model.layer(index).skip(""));
    Ok(model.with_layers(layers))
}
