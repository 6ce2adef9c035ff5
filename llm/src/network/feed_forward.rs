//! The feed-forward network (FFN), which works on each token alone.

use siskin_ggml::Node;

use super::parts::{Linear, product, split};
use super::reader::FamilyReader;
use crate::Result;

pub(super) const HIDDEN: &str = "feed_forward_length";

/// The bound of [`Activation::ClampedSwiglu`].
const SWIGLU_LIMIT: f32 = 7.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Activation {
    Silu,
    /// With tanh.
    Gelu,
    ExactGelu,
    SquaredRelu,
    /// gpt-oss's: both halves are bounded, and the gate multiplies one more than the other half.
    ClampedSwiglu,
}

impl Activation {
    pub fn apply(self, x: Node<'_>) -> Node<'_> {
        match self {
            Self::Silu => x.silu(),
            Self::Gelu => x.gelu_tanh(),
            Self::ExactGelu => x.gelu_erf(),
            Self::SquaredRelu => x.relu().sqr(),
            Self::ClampedSwiglu => x.minimum(SWIGLU_LIMIT).gelu_quick(),
        }
    }

    pub fn gate<'g>(self, gate: Node<'g>, up: Node<'g>) -> Node<'g> {
        match self {
            Self::ClampedSwiglu => self.apply(gate) * (up.clamp(-SWIGLU_LIMIT, SWIGLU_LIMIT) + 1.0),
            _ => self.apply(gate) * up,
        }
    }
}

/// A dense network, a mixture of experts, or what a family makes of those.
pub(super) struct FeedForward(Box<dyn for<'g> Fn(Node<'g>) -> Node<'g>>);

impl FeedForward {
    pub fn new(apply: impl for<'g> Fn(Node<'g>) -> Node<'g> + 'static) -> Self {
        Self(Box::new(apply))
    }

    pub fn apply<'g>(&self, h: Node<'g>) -> Node<'g> {
        self.0(h)
    }

    /// The usual one, SwiGLU: gated, with SiLU.
    pub fn read(layer: FamilyReader) -> Result<Self> {
        Self::read_gated(layer, Activation::Silu)
    }

    pub fn read_gated(layer: FamilyReader, activation: Activation) -> Result<Self> {
        Self::read_sized(layer, "", layer.count(HIDDEN)?, (activation, true))
    }

    pub fn read_ungated(layer: FamilyReader, activation: Activation) -> Result<Self> {
        Self::read_sized(layer, "", layer.count(HIDDEN)?, (activation, false))
    }

    /// One whose tensors' names have this suffix.
    pub fn read_sized(
        layer: FamilyReader,
        suffix: &str,
        hidden: usize,
        (activation, is_gated): (Activation, bool),
    ) -> Result<Self> {
        let widening = |name| Linear::read(layer, &format!("{name}{suffix}"), hidden, layer.width);
        let (gate, up) = (is_gated.then(|| widening("ffn_gate")).transpose()?, widening("ffn_up")?);
        let down = Linear::read(layer, &format!("ffn_down{suffix}"), layer.width, hidden)?;
        Ok(Self::new(move |h| {
            down.apply(match &gate {
                Some(gate) => activation.gate(gate.apply(h), up.apply(h)),
                None => activation.apply(up.apply(h)),
            })
        }))
    }

    /// One whose `ffn_up` holds the gate's rows, then its own.
    pub fn read_fused(layer: FamilyReader, activation: Activation) -> Result<Self> {
        let hidden = layer.count(HIDDEN)?;
        let gate_and_up = Linear::read(layer, "ffn_up", product(2, hidden), layer.width)?;
        let down = Linear::read(layer, "ffn_down", layer.width, hidden)?;
        Ok(Self::new(move |h| {
            let [gate, up] = split(gate_and_up.apply(h), [hidden; 2]);
            down.apply(activation.gate(gate, up))
        }))
    }
}
