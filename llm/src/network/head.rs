//! The last part of a model: from hidden states to logits, or to what is pooled from a text.

use siskin_ggml::Node;

use super::mixer::Sequence;
use super::parts::{Linear, Norm, scaled};
use super::pooling::Pooler;

#[derive(Clone)]
pub(super) struct Head {
    pub norm: Option<Norm>,
    pub output: Output,
    /// Multiplies the logits. It is applied before the output matrix, where there are fewer values.
    pub scale: Option<f32>,
    /// Soft-capping: the bound that logits approach but never pass.
    pub cap: Option<f32>,
}

#[derive(Clone)]
pub(super) enum Output {
    Logits(Linear),
    Pooled(Pooler),
}

impl Head {
    /// A row for each `wanted` one. `hidden` has been through the norm, and may hold only those.
    pub fn apply<'g>(
        &self,
        hidden: Node<'g>,
        sequence: &Sequence<'g>,
        wanted: Node<'g>,
    ) -> Node<'g> {
        match &self.output {
            Output::Pooled(pooler) => pooler.apply(hidden, sequence.positions, wanted),
            Output::Logits(output) => {
                let hidden =
                    if hidden.size(0) == wanted.size(0) { hidden } else { hidden.rows(wanted) };
                let logits = output.apply(scaled(hidden, self.scale));
                self.cap.map_or(logits, |cap| (logits / cap).tanh() * cap)
            }
        }
    }
}
