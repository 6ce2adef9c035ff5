//! The feed-forward network (FFN), dense or a mixture of experts (MoE). It works on each token
//! alone.

use siskin_ggml::Node;

use super::parts::{Linear, product, split};
use super::reader::FamilyReader;
use super::weights::Weight;
use crate::Result;

const HIDDEN: &str = "feed_forward_length";

#[derive(Clone, Copy)]
pub(super) enum Activation {
    Silu,
    Gelu,
}

impl Activation {
    fn apply(self, x: Node<'_>) -> Node<'_> {
        match self {
            Self::Silu => x.silu(),
            Self::Gelu => x.gelu_tanh(),
        }
    }
}

pub(super) enum FeedForward {
    Gated { activation: Activation, gate: Linear, up: Linear, down: Linear },
    FusedGated { hidden: usize, gate_and_up: Linear, down: Linear },
    Ungated { up: Linear, down: Linear },
    Moe { used: usize, router: Linear, gate: Weight, up: Weight, down: Weight },
}

impl FeedForward {
    pub fn apply<'g>(&self, h: Node<'g>) -> Node<'g> {
        match self {
            Self::Gated { activation, gate, up, down } => {
                down.apply(activation.apply(gate.apply(h)) * up.apply(h))
            }
            Self::FusedGated { hidden, gate_and_up, down } => {
                let [gate, up] = split(gate_and_up.apply(h), [*hidden; 2]);
                down.apply(gate.silu() * up)
            }
            Self::Ungated { up, down } => down.apply(up.apply(h).gelu_tanh()),
            Self::Moe { used, router, gate, up, down } => {
                // MoE routing: each token goes to its top-k experts, whose outputs are weighted by
                // the softmax of their scores.
                let (scores, chosen) = router.apply(h).top_k(*used);
                let expert = |x: Node<'g>, stack: &Weight| x.expert_linear(stack.tensor(), chosen);
                let outputs = expert(expert(h, gate).silu() * expert(h, up), down);
                (outputs * scores.softmax(-1).reshape((h.size(0), *used, 1))).sum(1)
            }
        }
    }

    /// The usual one, SwiGLU: gated, with SiLU.
    pub fn read(layer: FamilyReader) -> Result<Self> {
        Self::read_gated(layer, Activation::Silu)
    }

    pub fn read_gated(layer: FamilyReader, activation: Activation) -> Result<Self> {
        let hidden = layer.count(HIDDEN)?;
        Ok(Self::Gated {
            activation,
            gate: Linear::read(layer, "ffn_gate", hidden, layer.width)?,
            up: Linear::read(layer, "ffn_up", hidden, layer.width)?,
            down: Linear::read(layer, "ffn_down", layer.width, hidden)?,
        })
    }

    /// One whose `ffn_up` holds the gate's rows, then its own.
    pub fn read_fused(layer: FamilyReader) -> Result<Self> {
        let hidden = layer.count(HIDDEN)?;
        Ok(Self::FusedGated {
            hidden,
            gate_and_up: Linear::read(layer, "ffn_up", product(2, hidden), layer.width)?,
            down: Linear::read(layer, "ffn_down", layer.width, hidden)?,
        })
    }

    pub fn read_ungated(layer: FamilyReader) -> Result<Self> {
        let hidden = layer.count(HIDDEN)?;
        Ok(Self::Ungated {
            up: Linear::read(layer, "ffn_up", hidden, layer.width)?,
            down: Linear::read(layer, "ffn_down", layer.width, hidden)?,
        })
    }

    pub fn read_moe(layer: FamilyReader) -> Result<Self> {
        let (experts, used) = (layer.count("expert_count")?, layer.count("expert_used_count")?);
        if used > experts {
            return Err(layer.impossible("expert_used_count", used));
        }
        let hidden = layer.switch("expert_feed_forward_length")?;
        let hidden = hidden.map_or_else(|| layer.count(HIDDEN), Ok)?;
        Ok(Self::Moe {
            used,
            router: Linear::read(layer, "ffn_gate_inp", experts, layer.width)?,
            gate: layer.experts("ffn_gate_exps.weight", &[experts, hidden, layer.width])?,
            up: layer.experts("ffn_up_exps.weight", &[experts, hidden, layer.width])?,
            down: layer.experts("ffn_down_exps.weight", &[experts, layer.width, hidden])?,
        })
    }
}
