//! MoE routing: which experts each token goes to, and how much each one's output weighs.

use siskin_ggml::Node;

use super::parts::{Linear, biased, scaled};
use super::reader::FamilyReader;
use super::weights::Weight;
use crate::Result;

const USED: &str = "expert_used_count";
const GATING: &str = "expert_gating_func";
const GROUPS: &str = "expert_group_count";
const USED_GROUPS: &str = "expert_group_used_count";

/// How the router's logits become scores.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gating {
    Softmax,
    Sigmoid,
}

/// What a family does unless its file says otherwise.
#[derive(Clone, Copy)]
pub(super) struct Routing {
    pub gating: Gating,
    /// Whether the weights of the chosen experts add up to 1.
    pub normalises: bool,
}

pub(super) struct Router {
    pub experts: usize,
    used: usize,
    logits: Linear,
    routing: Routing,
    /// It is added to the scores for choosing, and not for weighing.
    bias: Option<Weight>,
    /// Experts come in so many groups, and are chosen from so many of the best.
    groups: Option<(usize, usize)>,
    scale: Option<f32>,
}

impl Router {
    pub fn read(layer: FamilyReader, usual: Routing) -> Result<Self> {
        let (experts, used) = (layer.count("expert_count")?, layer.count(USED)?);
        if used > experts {
            return Err(layer.impossible(USED, used));
        }
        let gating = match layer.get::<u32>(GATING)? {
            None | Some(0) => usual.gating,
            Some(1) => Gating::Softmax,
            Some(2) => Gating::Sigmoid,
            Some(other) => {
                return Err(layer.unsupported(format!("experts whose {GATING} is {other}")));
            }
        };
        let normalises = layer.get("expert_weights_norm")?.unwrap_or(usual.normalises);
        let groups = match layer.switch(GROUPS)?.filter(|&groups| groups > 1) {
            Some(groups) if !experts.is_multiple_of(groups) || experts == groups => {
                return Err(layer.impossible(GROUPS, groups));
            }
            Some(groups) => match layer.count(USED_GROUPS)? {
                kept if kept <= groups && used <= experts / groups * kept => Some((groups, kept)),
                kept => return Err(layer.impossible(USED_GROUPS, kept)),
            },
            None => None,
        };
        Ok(Self {
            experts,
            used,
            logits: Linear::read(layer, "ffn_gate_inp", experts, layer.width)?,
            routing: Routing { gating, normalises },
            bias: layer.floats_opt("exp_probs_b.bias", &[experts])?,
            groups,
            scale: layer.factor("expert_weights_scale")?.filter(|&scale| scale != 1.0),
        })
    }

    /// For each token, the weights of the experts that are chosen, and their indices.
    pub fn route<'g>(&self, h: Node<'g>) -> (Node<'g>, Node<'g>) {
        let (logits, Routing { gating, normalises }) = (self.logits.apply(h), self.routing);
        if gating == Gating::Softmax && normalises && self.bias.is_none() && self.groups.is_none() {
            let (logits, chosen) = logits.top_k(self.used);
            return (scaled(logits.softmax(-1), self.scale), chosen);
        }
        let scores = if gating == Gating::Softmax { logits.softmax(-1) } else { logits.sigmoid() };
        let (_, chosen) = self.within_groups(biased(scores, &self.bias)).top_k(self.used);
        let mut weights = scores.pick(chosen);
        if normalises {
            weights /= weights.sum(-1).maximum(f32::MIN_POSITIVE).reshape((h.size(0), 1));
        }
        (scaled(weights, self.scale), chosen)
    }

    /// Puts the experts outside the best groups last. A group is as good as its best expert in
    /// DeepSeek V2, which has a softmax, and as its best two in V3.
    fn within_groups<'g>(&self, scores: Node<'g>) -> Node<'g> {
        let Some((groups, kept)) = self.groups else { return scores };
        let tokens = scores.size(0);
        let grouped = scores.reshape((tokens, groups, self.experts / groups));
        let counted = if self.routing.gating == Gating::Softmax { 1 } else { 2 };
        let merits = grouped.top_k(counted).0.sum(-1);
        let is_dropped = (merits.top_k(kept).0.slice(-1, kept - 1..) - merits).step();
        (grouped - is_dropped.reshape((tokens, groups, 1)) * 1e30).reshape((tokens, self.experts))
    }
}
