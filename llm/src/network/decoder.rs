//! The decoder-only transformer that all families share: inputs, layers and a head.

use siskin_ggml::Graph;

use super::draft_head::DraftHead;
use super::head::Head;
use super::inputs::Inputs;
use super::layers::{Layer, Layers};
use super::lora::ADAPTER_SCALES;
use super::mixer::{CacheTypes, Sequence};
use super::parts::{Linear, Norm};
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
}

impl Decoder {
    /// From token ids to the wanted rows of logits. A draft head needs every hidden state too, and so
    /// do probes.
    pub fn forward(&self, graph: &Graph, cache_types: CacheTypes, weights: &Weights) {
        let adapters = weights.adapters.len();
        let mut sequence = Sequence::new(graph, cache_types);
        if adapters > 0 {
            let _ = graph.input::<f32>(ADAPTER_SCALES, (sequence.tokens, adapters));
        }
        if self.is_sensitive {
            graph.keep_weights_exact();
        }
        let embedded = self.inputs.embed(&sequence);
        let wanted = graph.input::<u32>(WANTED, graph.dim(WANTED));
        let needed = (self.draft_head.is_none() && weights.probes.is_none()).then_some(wanted);
        let mut hidden = self.head.norm.apply(self.layers.forward(embedded, &mut sequence, needed));
        if needed.is_none() {
            graph.output(HIDDEN, hidden);
            hidden = hidden.rows(wanted);
        }
        graph.output(LOGITS, self.head.logits(hidden));
    }

    /// The plain decoder, around the layers that `read_layer` gives.
    pub fn read<'a>(
        model: FamilyReader<'a>,
        read_layer: impl FnMut(FamilyReader<'a>) -> Result<Layer>,
    ) -> Result<Self> {
        const EMBEDDING: &str = "token_embd.weight";
        const OUTPUT: &str = "output.weight";
        let shape = [model.rows(EMBEDDING)?, model.width];
        let (embedding, output) = if model.has(OUTPUT) {
            (model.table(EMBEDDING, &shape)?, model.matrix(OUTPUT, &shape)?)
        } else {
            let tied = model.matrix(EMBEDDING, &shape)?;
            (tied.clone(), tied)
        };
        if model.has("output.bias") {
            return Err(model.unsupported("a model with the tensor output.bias"));
        }
        let layers = (0..model.layers).map(|index| model.layer(index));
        let stack = layers.map(read_layer).collect::<Result<_>>()?;
        let norm = Norm::read(model, "output_norm")?;
        Ok(Self {
            inputs: Inputs { updates: model.updates(EMBEDDING, &shape)?, ..Inputs::new(embedding) },
            layers: Layers { stack, residual_scale: None },
            head: Head {
                norm,
                output: Linear::unbiased(model, "output", output)?,
                scale: None,
                cap: None,
            },
            draft_head: None,
            is_sensitive: false,
        })
    }
}
