//! A mixture of experts (MoE): a feed-forward of which each token uses a few parts.

use std::ops::Add;

use siskin_ggml::Node;

use super::activations::Probe;
use super::feed_forward::{Activation, FeedForward, HIDDEN};
use super::lora::Updates;
use super::parts::{product, split};
use super::reader::FamilyReader;
use super::routing::{Gating, Router, Routing};
use super::weights::Weight;
use crate::Result;

const SHARED_UP: &str = "ffn_up_shexp.weight";

#[derive(Clone, Copy)]
pub(super) struct MoeSpec {
    pub activation: Activation,
    pub is_gated: bool,
    pub routing: Routing,
}

/// The experts that the router chooses from.
pub(super) struct Experts {
    activation: Activation,
    router: Router,
    widening: Widening,
    down: Stack,
    /// One for each expert's output.
    scales: Option<Weight>,
}

enum Widening {
    Gated { gate: Stack, up: Stack },
    Fused { gate_and_up: Stack, hidden: usize },
    Ungated(Stack),
}

/// A matrix for each expert, and perhaps a bias.
struct Stack {
    weight: Weight,
    bias: Option<Weight>,
    updates: Updates,
    probe: Option<Probe>,
}

impl MoeSpec {
    /// SwiGLU experts, weighted by the softmax of the chosen ones' logits.
    pub const USUAL: Self = Self {
        activation: Activation::Silu,
        is_gated: true,
        routing: Routing { gating: Gating::Softmax, normalises: true },
    };

    /// The routed experts and, if the file has it, the shared one that every token goes to.
    pub fn read(self, layer: FamilyReader) -> Result<FeedForward> {
        let experts = self.read_experts(layer, layer.width)?;
        self.with_shared(layer, FeedForward::new(move |h| experts.apply(h, h)))
    }

    pub fn with_shared(self, layer: FamilyReader, routed: FeedForward) -> Result<FeedForward> {
        if !layer.has(SHARED_UP) {
            return Ok(routed);
        }
        let (hidden, kind) = (layer.rows(SHARED_UP)?, (self.activation, self.is_gated));
        let shared = FeedForward::read_sized(layer, "_shexp", hidden, kind)?;
        let gate = layer.floats_opt("ffn_gate_inp_shexp.weight", &[1, layer.width])?;
        Ok(FeedForward::new(move |h| {
            let share =
                |gate: &Weight| (h * gate.tensor()).sum(-1).sigmoid().reshape((h.size(0), 1));
            let own = shared.apply(h);
            routed.apply(h) + gate.as_ref().map_or(own, |gate| own * share(gate))
        }))
    }

    /// Experts whose inputs and outputs have this width.
    pub fn read_experts(self, layer: FamilyReader, width: usize) -> Result<Experts> {
        let router = Router::read(layer, self.routing)?;
        let hidden = layer.switch("expert_feed_forward_length")?;
        let hidden = hidden.map_or_else(|| layer.count(HIDDEN), Ok)?;
        let stack =
            |name, outputs, inputs| Stack::read(layer, name, [router.experts, outputs, inputs]);
        let widening = if layer.has("ffn_gate_up_exps.weight") {
            Widening::Fused {
                gate_and_up: stack("ffn_gate_up_exps", product(2, hidden), width)?,
                hidden,
            }
        } else if self.is_gated {
            Widening::Gated {
                gate: stack("ffn_gate_exps", hidden, width)?,
                up: stack("ffn_up_exps", hidden, width)?,
            }
        } else {
            Widening::Ungated(stack("ffn_up_exps", hidden, width)?)
        };
        Ok(Experts {
            activation: self.activation,
            widening,
            down: stack("ffn_down_exps", width, hidden)?,
            scales: layer.floats_opt("ffn_down_exps.scale", &[router.experts])?,
            router,
        })
    }
}

impl Experts {
    /// The weighted outputs for `h` of the experts that the router chooses for `routed`.
    pub fn apply<'g>(&self, h: Node<'g>, routed: Node<'g>) -> Node<'g> {
        let (mut weights, chosen) = self.router.route(routed);
        if let Some(scales) = &self.scales {
            weights *= scales.look_up(h.graph(), chosen);
        }
        let hidden = match &self.widening {
            Widening::Gated { gate, up } => {
                self.activation.gate(gate.apply(h, chosen), up.apply(h, chosen))
            }
            Widening::Fused { gate_and_up, hidden } => {
                let [gate, up] = split(gate_and_up.apply(h, chosen), [*hidden; 2]);
                self.activation.gate(gate, up)
            }
            Widening::Ungated(up) => self.activation.apply(up.apply(h, chosen)),
        };
        (self.down.apply(hidden, chosen) * weights.reshape((h.size(0), chosen.size(1), 1))).sum(1)
    }
}

impl Stack {
    fn read(layer: FamilyReader, name: &str, shape: [usize; 3]) -> Result<Self> {
        let whole = format!("{name}.weight");
        let weight = layer.experts(&whole, &shape)?;
        Ok(Self {
            probe: layer.probe(&weight),
            weight,
            bias: layer.floats_opt(&format!("{name}.bias"), &shape[..2])?,
            updates: layer.updates(&whole, &shape)?,
        })
    }

    fn apply<'g>(&self, x: Node<'g>, chosen: Node<'g>) -> Node<'g> {
        self.probe.iter().for_each(|probe| probe.record_routed(x, chosen));
        let product = |x: Node<'g>, stack: &Weight| x.expert_linear(stack.tensor(), chosen);
        let bias = self.bias.as_ref().map(|bias| bias.look_up(x.graph(), chosen));
        let change = self.updates.of(x, product);
        bias.into_iter().chain(change).fold(product(x, &self.weight), Add::add)
    }
}

/// The usual experts if the model has any, and otherwise the usual dense feed-forward.
pub(super) fn dense_or_moe(layer: FamilyReader) -> Result<FeedForward> {
    match layer.switch("expert_count")? {
        Some(_) => MoeSpec::USUAL.read(layer),
        None => FeedForward::read(layer),
    }
}
