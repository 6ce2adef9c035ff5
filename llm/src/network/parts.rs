//! The small parts that every family is made of.

use siskin_ggml::Node;

use super::reader::FamilyReader;
use super::weights::Weight;
use crate::Result;

/// A matrix and its bias, if it has one.
#[derive(Clone)]
pub(super) struct Linear {
    weight: Weight,
    bias: Option<Weight>,
}

impl Linear {
    pub fn read(reader: FamilyReader, name: &str, outputs: usize, inputs: usize) -> Result<Self> {
        let weight = reader.matrix(&format!("{name}.weight"), &[outputs, inputs])?;
        Ok(Self { weight, bias: bias(reader, name, outputs)? })
    }

    pub fn unbiased(weight: Weight) -> Self {
        Self { weight, bias: None }
    }

    pub fn is_quantised(&self) -> bool {
        !self.weight.tensor().tensor_type().is_float()
    }

    pub fn apply<'g>(&self, x: Node<'g>) -> Node<'g> {
        biased(x.linear(self.weight.tensor()), &self.bias)
    }
}

/// A norm over the last axis, with its gain.
#[derive(Clone)]
pub(super) struct Norm {
    centred: bool,
    epsilon: f32,
    gain: Weight,
    bias: Option<Weight>,
}

impl Norm {
    /// A norm as wide as the model.
    pub fn read(reader: FamilyReader, name: &str) -> Result<Self> {
        Self::read_sized(reader, name, reader.width)
    }

    pub fn read_sized(reader: FamilyReader, name: &str, size: usize) -> Result<Self> {
        Ok(Self {
            centred: reader.centred,
            epsilon: reader.epsilon()?,
            gain: reader.floats(&format!("{name}.weight"), &[size])?,
            bias: bias(reader, name, size)?,
        })
    }

    pub fn apply<'g>(&self, x: Node<'g>) -> Node<'g> {
        let unit = if self.centred { x.layer_norm(self.epsilon) } else { x.rms_norm(self.epsilon) };
        biased(unit * self.gain.tensor(), &self.bias)
    }
}

/// `x` through a norm, if there is one.
pub(super) fn normed<'g>(x: Node<'g>, norm: &Option<Norm>) -> Node<'g> {
    norm.as_ref().map_or(x, |norm| norm.apply(x))
}

/// `x` times a factor, if there is one.
pub(super) fn scaled(x: Node<'_>, factor: Option<f32>) -> Node<'_> {
    factor.map_or(x, |factor| x * factor)
}

/// Consecutive pieces of the last axis.
pub(super) fn split<const N: usize>(x: Node<'_>, sizes: [usize; N]) -> [Node<'_>; N] {
    let mut start = 0;
    sizes.map(|size| {
        start += size;
        x.slice(-1, start - size..start)
    })
}

/// A product of a file's sizes. One that overflows matches no tensor's shape, and is refused there.
pub(super) fn product(left: usize, right: usize) -> usize {
    left.saturating_mul(right)
}

fn bias(reader: FamilyReader, name: &str, size: usize) -> Result<Option<Weight>> {
    let name = format!("{name}.bias");
    (reader.centred || reader.has(&name)).then(|| reader.floats(&name, &[size])).transpose()
}

fn biased<'g>(x: Node<'g>, bias: &Option<Weight>) -> Node<'g> {
    bias.as_ref().map_or(x, |bias| x + bias.tensor())
}
