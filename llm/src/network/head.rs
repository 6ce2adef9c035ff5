//! The last part of a model, the LM head: from hidden states to logits.

use siskin_ggml::Node;

use super::parts::{Linear, Norm, scaled};

#[derive(Clone)]
pub(super) struct Head {
    pub norm: Norm,
    pub output: Linear,
    /// Multiplies the logits. It is applied before the output matrix, where there are fewer values.
    pub scale: Option<f32>,
    /// Soft-capping: the bound that logits approach but never pass.
    pub cap: Option<f32>,
}

impl Head {
    /// `hidden` has been through the norm.
    pub fn logits<'g>(&self, hidden: Node<'g>) -> Node<'g> {
        let logits = self.output.apply(scaled(hidden, self.scale));
        self.cap.map_or(logits, |cap| (logits / cap).tanh() * cap)
    }
}
