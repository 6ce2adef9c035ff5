//! The small parts that every family is made of.

use std::ops::Add;

use siskin_ggml::Node;

use super::activations::Probe;
use super::lora::Updates;
use super::reader::FamilyReader;
use super::weights::Weight;
use crate::Result;

/// A matrix and its bias, if it has one.
#[derive(Clone)]
pub(super) struct Linear {
    weight: Weight,
    bias: Option<Weight>,
    updates: Updates,
    probe: Option<Probe>,
    /// The least and the most that goes in, and that comes out.
    bounds: [Option<[f32; 2]>; 2],
}

impl Linear {
    pub fn read(reader: FamilyReader, name: &str, outputs: usize, inputs: usize) -> Result<Self> {
        let weight = reader.matrix(&format!("{name}.weight"), &[outputs, inputs])?;
        let bounds = |side: &str| -> Result<_> {
            let [least, most] =
                ["min", "max"].map(|end| reader.values(&format!("{name}.{side}_{end}"), 1));
            Ok(least?.zip(most?).map(|(least, most)| [least[0], most[0]]))
        };
        let bounds = [bounds("input")?, bounds("output")?];
        Ok(Self {
            bias: bias(reader, name, outputs)?,
            bounds,
            ..Self::unbiased(reader, name, weight)?
        })
    }

    /// One that has this name, though its weight may have another.
    pub fn unbiased(reader: FamilyReader, name: &str, weight: Weight) -> Result<Self> {
        let updates = reader.updates(&format!("{name}.weight"), weight.info().shape())?;
        Ok(Self { probe: reader.probe(&weight), weight, bias: None, updates, bounds: [None; 2] })
    }

    pub fn inputs(&self) -> usize {
        self.weight.info().shape()[1]
    }

    pub fn is_quantised(&self) -> bool {
        !self.weight.tensor().tensor_type().is_float()
    }

    pub fn apply<'g>(&self, x: Node<'g>) -> Node<'g> {
        let bounded = |x: Node<'g>, side: usize| {
            self.bounds[side].map_or(x, |[least, most]| x.clamp(least, most))
        };
        let x = bounded(x, 0);
        self.probe.iter().for_each(|probe| probe.record(x));
        let product = |x: Node<'g>, weight: &Weight| x.linear(weight.tensor());
        let change = self.updates.of(x, product);
        bounded(change.into_iter().fold(biased(product(x, &self.weight), &self.bias), Add::add), 1)
    }
}

/// A matrix for each head.
pub(super) struct HeadLinear {
    weight: Weight,
    probe: Option<Probe>,
}

impl HeadLinear {
    pub fn read(reader: FamilyReader, name: &str, shape: [usize; 3]) -> Result<Self> {
        let weight = reader.matrix(&format!("{name}.weight"), &shape)?;
        Ok(Self { probe: reader.probe(&weight), weight })
    }

    pub fn apply<'g>(&self, heads: Node<'g>) -> Node<'g> {
        self.probe.iter().for_each(|probe| probe.record(heads));
        heads.head_linear(self.weight.tensor())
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

    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    pub fn size(&self) -> usize {
        self.gain.info().value_count() as usize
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
    (reader.biased || reader.has(&name)).then(|| reader.floats(&name, &[size])).transpose()
}

pub(super) fn biased<'g>(x: Node<'g>, bias: &Option<Weight>) -> Node<'g> {
    bias.as_ref().map_or(x, |bias| x + bias.tensor())
}
