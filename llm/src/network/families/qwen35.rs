//! Qwen3.5: attention has a gate, and in most layers a gated delta rule stands in for it. It may
//! have experts.

use siskin_ggml::Node;

use super::prelude::*;
use crate::network::draft_head::DraftHead;

const HEAD_SIZE: &str = "ssm.state_size";
const VALUE_HEADS: &str = "ssm.time_step_rank";

pub(super) fn describe<'a>(model: FamilyReader<'a>) -> Result<Decoder> {
    let model = model.with_aliases(&[("ffn_norm", "post_attention_norm")]);
    let attention =
        AttentionSpec { gated: true, ..AttentionSpec::normed(model, RopePairs::Halves)? };
    let interval = model.count_opt("full_attention_interval")?.unwrap_or(4);
    let attending = |layer| Layer::read(layer, attention.read(layer)?, dense_or_moe(layer)?);
    let read_layer = |layer: FamilyReader<'a>| match layer
        .get("attention.recurrent_layers")?
        .unwrap_or(!layer.ends_period(interval))
    {
        true => Layer::read(layer, DeltaRule::read(layer)?, dense_or_moe(layer)?),
        false => attending(layer),
    };
    DraftHead::read_decoder(model, read_layer, attending)
}

struct DeltaRule {
    key_heads: usize,
    value_heads: usize,
    head_size: usize,
    epsilon: f32,
    input: Linear,
    kernel: Weight,
    strength: Linear,
    step: Linear,
    step_bias: Weight,
    decay_rate: Weight,
    norm: Norm,
    gate: Linear,
    output: Linear,
}

impl DeltaRule {
    fn read(layer: FamilyReader) -> Result<Self> {
        let (key_heads, value_heads) = (layer.count("ssm.group_count")?, layer.count(VALUE_HEADS)?);
        if !value_heads.is_multiple_of(key_heads) {
            return Err(layer.impossible(VALUE_HEADS, value_heads));
        }
        let (head_size, taps) = (layer.count(HEAD_SIZE)?, layer.count("ssm.conv_kernel")?);
        // The state grows with its square, and would be out of all proportion to the weights.
        if head_size > layer.width {
            return Err(layer.impossible(HEAD_SIZE, head_size));
        }
        let values = product(value_heads, head_size);
        let channels = product(2 * key_heads + value_heads, head_size);
        let linear = |name, outputs| Linear::read(layer, name, outputs, layer.width);
        Ok(Self {
            key_heads,
            value_heads,
            head_size,
            epsilon: layer.epsilon()?,
            input: linear("attn_qkv", channels)?,
            kernel: layer.floats("ssm_conv1d.weight", &[channels, taps])?,
            strength: linear("ssm_beta", value_heads)?,
            step: linear("ssm_alpha", value_heads)?,
            step_bias: layer.floats("ssm_dt.bias", &[value_heads])?,
            decay_rate: layer.floats("ssm_a", &[value_heads])?,
            norm: Norm::read_sized(layer, "ssm_norm", head_size)?,
            gate: linear("attn_gate", values)?,
            output: Linear::read(layer, "ssm_out", layer.width, values)?,
        })
    }
}

impl Mixer for DeltaRule {
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g> {
        let Self { key_heads, value_heads, head_size, .. } = *self;
        let tokens = sequence.tokens;
        let in_heads = |x: Node<'g>, heads: usize| x.reshape((tokens, heads, head_size));
        let (input, gate) = (self.input.apply(h), self.gate.apply(h));
        let (strength, step) = (self.strength.apply(h), self.step.apply(h));

        let sizes = [key_heads, key_heads, value_heads].map(|heads| heads * head_size);
        let [query, key, value] = split(input.causal_conv(self.kernel.tensor()).silu(), sizes);
        // An RMS norm gives a head the length √n. Keys should have the length 1, and queries 1 / √n.
        let n = head_size as f32;
        let query = in_heads(query, key_heads).rms_norm(self.epsilon / n) / n;
        let key = in_heads(key, key_heads).rms_norm(self.epsilon / n) / n.sqrt();
        let decay = ((step + self.step_bias.tensor()).softplus() * self.decay_rate.tensor()).exp();

        let recalled =
            query.delta_rule(key, in_heads(value, value_heads), decay, strength.sigmoid());
        let recalled = self.norm.apply(recalled).reshape((tokens, value_heads * head_size));
        self.output.apply(sequence.needed(recalled * gate.silu()))
    }

    fn state(&self) -> LayerState {
        let convolution = self.kernel.info().shape().iter().product();
        let states = product(self.value_heads * self.head_size, self.head_size);
        LayerState::recurrent(states.saturating_add(convolution))
    }
}
