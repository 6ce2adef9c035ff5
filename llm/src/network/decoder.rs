//! The transformer that all families share: inputs, layers and a head.

use siskin_ggml::Graph;

use super::draft_head::DraftHead;
use super::head::{Head, Output};
use super::inputs::Inputs;
use super::layers::{Layer, Layers};
use super::lora::ADAPTER_SCALES;
use super::mixer::{CacheTypes, Sequence};
use super::parts::{Linear, Norm, normed};
use super::pooling::Pooler;
use super::reader::FamilyReader;
use super::weights::Weights;
use super::{HIDDEN, LOGITS, WANTED};
use crate::Result;

pub(super) struct Decoder {
    pub inputs: Inputs,
    pub layers: Layers,
    pub head: Head,
    pub draft_head: Option<DraftHead>,
    /// Whether rounding the weights again in a long prefill would cost too much accuracy.
    pub is_sensitive: bool,
    /// Whether the tokens of a picture see each other in some layer.
    pub sees_ahead: bool,
}

impl Decoder {
    /// From token ids to the wanted rows of logits. A draft head needs every hidden state too, and so
    /// do probes and pooling.
    pub fn forward(&self, graph: &Graph, cache_types: CacheTypes, weights: &Weights) {
        let adapters = weights.adapters.len();
        let mut sequence = Sequence::new(graph, cache_types);
        if adapters > 0 {
            let _ = graph.input::<f32>(ADAPTER_SCALES, (sequence.tokens, adapters));
        }
        if self.is_sensitive {
            graph.keep_weights_exact();
        }
        let embedded = self.inputs.embed(&mut sequence);
        let wanted = graph.input::<u32>(WANTED, graph.dim(WANTED));
        let needs_all = self.draft_head.is_some() || weights.probes.is_some();
        let needed = (!needs_all && !weights.pools).then_some(wanted);
        let hidden = normed(self.layers.forward(embedded, &mut sequence, needed), &self.head.norm);
        if needs_all {
            graph.output(HIDDEN, hidden);
        }
        graph.output(LOGITS, self.head.apply(hidden, &sequence, wanted));
    }

    /// The plain decoder, around the layers that `read_layer` gives.
    pub fn read<'a>(
        model: FamilyReader<'a>,
        read_layer: impl FnMut(FamilyReader<'a>) -> Result<Layer>,
    ) -> Result<Self> {
        const EMBEDDING: &str = "token_embd.weight";
        const OUTPUT: &str = "output.weight";
        let shape = [model.rows(EMBEDDING)?, model.width];
        let logits = |weight| Linear::unbiased(model, "output", weight).map(Output::Logits);
        let (embedding, output) = if model.pools() {
            (model.table(EMBEDDING, &shape)?, Output::Pooled(Pooler::read(model)?))
        } else if model.has(OUTPUT) {
            (model.table(EMBEDDING, &shape)?, logits(model.matrix(OUTPUT, &shape)?)?)
        } else {
            let tied = model.matrix(EMBEDDING, &shape)?;
            (tied.clone(), logits(tied)?)
        };
        if model.has("output.bias") {
            return Err(model.unsupported("a model with the tensor output.bias"));
        }
        let layers = Layers::read(model, read_layer)?;
        let is_normed = layers.stack.iter().all(|layer| layer.feed_forward_sum_norm.is_some());
        let norm = (!is_normed).then(|| Norm::read(model, "output_norm")).transpose()?;
        Ok(Self {
            inputs: Inputs { updates: model.updates(EMBEDDING, &shape)?, ..Inputs::new(embedding) },
            layers,
            head: Head { norm, output, scale: None, cap: None },
            draft_head: None,
            is_sensitive: false,
            sees_ahead: false,
        })
    }
}
