//! Mamba-2: a short convolution and a selective scan stand in for attention.

use siskin_ggml::Node;

use super::mixer::{LayerState, Mixer, Sequence};
use super::parts::{Linear, biased, product, split};
use super::reader::FamilyReader;
use super::weights::Weight;
use crate::Result;

const HEADS: &str = "ssm.time_step_rank";
const STATE_SIZE: &str = "ssm.state_size";

/// Published models have at most 256. The state grows with it faster than the weights do.
const MAX_STATE_SIZE: usize = 1024;

pub(super) struct Mamba {
    inner: usize,
    heads: usize,
    /// The heads of a group share their keys and queries, and a norm.
    groups: usize,
    state_size: usize,
    epsilon: f32,
    input: Linear,
    kernel: Weight,
    kernel_bias: Option<Weight>,
    step_bias: Weight,
    decay_rate: Weight,
    skip: Weight,
    norm_gain: Option<Weight>,
    output: Linear,
}

impl Mamba {
    pub fn read(layer: FamilyReader) -> Result<Self> {
        let (inner, heads) = (layer.count("ssm.inner_size")?, layer.count(HEADS)?);
        let (groups, state_size) = (layer.count("ssm.group_count")?, layer.count(STATE_SIZE)?);
        if !inner.is_multiple_of(heads) || !heads.is_multiple_of(groups) {
            return Err(layer.impossible(HEADS, heads));
        }
        if state_size > MAX_STATE_SIZE {
            return Err(layer.impossible(STATE_SIZE, state_size));
        }
        let channels = product(2 * groups, state_size).saturating_add(inner);
        let taps = layer.count("ssm.conv_kernel")?;
        Ok(Self {
            inner,
            heads,
            groups,
            state_size,
            epsilon: layer.epsilon()?,
            input: Linear::read(
                layer,
                "ssm_in",
                channels.saturating_add(inner + heads),
                layer.width,
            )?,
            kernel: layer.floats("ssm_conv1d.weight", &[channels, taps])?,
            kernel_bias: layer.floats_opt("ssm_conv1d.bias", &[channels])?,
            step_bias: layer.floats("ssm_dt.bias", &[heads])?,
            decay_rate: layer.floats("ssm_a", &[heads, 1])?,
            skip: layer.floats("ssm_d", &[heads, 1])?,
            norm_gain: layer.floats_opt("ssm_norm.weight", &[groups, inner / groups])?,
            output: Linear::read(layer, "ssm_out", layer.width, inner)?,
        })
    }
}

impl Mixer for Mamba {
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g> {
        let Self { inner, heads, groups, state_size, .. } = *self;
        let (tokens, keys) = (sequence.tokens, groups * state_size);
        let [gate, signal, step] = split(self.input.apply(h), [inner, inner + 2 * keys, heads]);
        let signal = biased(signal.causal_conv(self.kernel.tensor()), &self.kernel_bias).silu();
        let [value, key, query] = split(signal, [inner, keys, keys]);
        let [key, query] = [key, query].map(|it| it.reshape((tokens, groups, state_size)));
        let value = value.reshape((tokens, heads, inner / heads));
        let step = (step + self.step_bias.tensor()).softplus();
        let decay = (step * self.decay_rate.shaped(sequence.graph, heads)).exp();

        let recalled = query.selective_scan(key, value, decay, step) + value * self.skip.tensor();
        let mut gated = sequence.needed(gate.silu() * recalled.reshape((tokens, inner)));
        if let Some(gain) = &self.norm_gain {
            let rows = gated.size(0);
            let normed = gated.reshape((rows, groups, inner / groups)).rms_norm(self.epsilon);
            gated = (normed * gain.tensor()).reshape((rows, inner));
        }
        self.output.apply(gated)
    }

    fn state(&self) -> LayerState {
        let convolution = self.kernel.info().value_count() as usize;
        LayerState::recurrent(product(self.inner, self.state_size).saturating_add(convolution))
    }
}
