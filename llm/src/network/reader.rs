//! Reads a model's keys and tensors by their short names, and checks each.

use siskin_ggml::{FromValue, Gguf, Value};

use super::activations::Probe;
use super::lora::Updates;
use super::weights::{Storage, Weight, Weights};
use crate::{Error, Result};

/// No real model has a dimension this large.
const MAX_COUNT: usize = 1 << 30;

/// The deepest published models have fewer than 200.
const MAX_LAYERS: usize = 4096;

const TOWER: &str = "clip.vision";

/// A view of a model file, or of one layer of it. Keys are named without the architecture, and
/// tensors without `blk.N.`.
#[derive(Clone, Copy)]
pub(super) struct FamilyReader<'a> {
    weights: &'a Weights<'a>,
    architecture: &'a str,
    layer: Option<usize>,
    /// Tensors' usual names, and their names in this family.
    aliases: &'a [(&'a str, &'a str)],
    /// Whether a token sees only those before it.
    pub is_causal: bool,
    /// Norms subtract the mean.
    pub centred: bool,
    /// Norms and the layers' matrices must have biases.
    pub biased: bool,
    pub layers: usize,
    pub width: usize,
    pub trained_context: usize,
    pub context_size: usize,
}

impl<'a> FamilyReader<'a> {
    pub fn new(
        weights: &'a Weights<'a>,
        architecture: &'a str,
        context_size: Option<usize>,
    ) -> Result<Self> {
        let model = Self::with_sizes(weights, architecture)?;
        let trained_context = model.count("context_length")?;
        // An embedding model may have been trained on shorter texts than it has positions for.
        let usual = model
            .count_opt("max_sequence_length")?
            .filter(|_| weights.pools)
            .unwrap_or(trained_context);
        Ok(Self {
            is_causal: super::families::is_causal(weights.file, architecture),
            trained_context,
            context_size: context_size.unwrap_or(usual.min(trained_context)),
            ..model
        })
    }

    /// A view of the vision tower in an `mmproj` file.
    pub fn for_tower(weights: &'a Weights<'a>) -> Result<Self> {
        Self::with_sizes(weights, TOWER)
    }

    fn with_sizes(weights: &'a Weights<'a>, architecture: &'a str) -> Result<Self> {
        let keys = Self {
            weights,
            architecture,
            layer: None,
            aliases: &[],
            is_causal: false,
            centred: false,
            biased: false,
            layers: 0,
            width: 0,
            trained_context: 0,
            context_size: 0,
        };
        let layers = keys.count("block_count")?;
        if layers > MAX_LAYERS {
            return Err(keys.impossible("block_count", layers));
        }
        Ok(Self { layers, width: keys.count("embedding_length")?, ..keys })
    }

    pub fn layer(self, index: usize) -> Self {
        Self { layer: Some(index), ..self }
    }

    /// The view of the whole model.
    pub fn whole(self) -> Self {
        Self { layer: None, ..self }
    }

    /// The number of the layer in view, from 0.
    pub fn index(self) -> usize {
        self.layer.unwrap_or(0)
    }

    /// Whether this layer is the last of a run of `period`.
    pub fn ends_period(self, period: usize) -> bool {
        (self.index() + 1).is_multiple_of(period)
    }

    pub fn with_aliases(self, aliases: &'a [(&'a str, &'a str)]) -> Self {
        Self { aliases, ..self }
    }

    pub fn with_centred_norms(self) -> Self {
        Self { centred: true, ..self }
    }

    pub fn with_biases(self) -> Self {
        Self { biased: true, ..self }
    }

    pub fn with_layers(self, layers: usize) -> Self {
        Self { layers, ..self }
    }

    pub fn wants_draft_head(self) -> bool {
        self.weights.wants_draft_head
    }

    pub fn pools(self) -> bool {
        self.weights.pools
    }

    pub fn file(self) -> &'a Gguf {
        self.weights.file
    }

    pub fn damaged(self, cause: impl Into<String>) -> Error {
        self.weights.damaged(cause.into())
    }

    pub fn unsupported(self, what: impl Into<String>) -> Error {
        self.weights.unsupported(what.into())
    }
}

/// Keys.
impl<'a> FamilyReader<'a> {
    pub fn key(self, key: &str) -> String {
        format!("{}.{key}", self.architecture)
    }

    /// A value that may be absent. In a layer, a list gives that layer's item.
    pub fn get<T>(self, key: &str) -> Result<Option<T>>
    where
        T: FromValue<'a>,
        Vec<T>: FromValue<'a>,
    {
        let (file, name) = (self.weights.file, self.key(key));
        let Some(layer) = self.layer.filter(|_| self.is_list(key)) else {
            return Ok(file.get_opt(&name)?);
        };
        if file.get::<&Value>(&name)?.array_len() > Some(MAX_LAYERS) {
            return Err(self.damaged(format!("{name} has more than {MAX_LAYERS} values")));
        }
        let item = file.get::<Vec<T>>(&name)?.into_iter().nth(layer);
        item.map(Some).ok_or_else(|| self.damaged(format!("{name} has no value for layer {layer}")))
    }

    /// A list that is not one of layers.
    pub fn list<T>(self, key: &str) -> Result<Option<Vec<T>>>
    where
        Vec<T>: FromValue<'a>,
    {
        Ok(self.weights.file.get_opt(&self.key(key))?)
    }

    pub fn is_list(self, key: &str) -> bool {
        let value = self.weights.file.get_opt::<&Value>(&self.key(key));
        value.is_ok_and(|value| value.and_then(Value::array_len).is_some())
    }

    /// A size that must be present, and neither 0 nor absurd.
    pub fn count(self, key: &str) -> Result<usize> {
        self.count_opt(key)?.ok_or_else(|| self.missing(key))
    }

    pub fn count_opt(self, key: &str) -> Result<Option<usize>> {
        match self.get(key)? {
            Some(count) if count == 0 || count > MAX_COUNT => Err(self.impossible(key, count)),
            count => Ok(count),
        }
    }

    /// The size of a feature that is off when its key is absent or 0.
    pub fn switch(self, key: &str) -> Result<Option<usize>> {
        if self.get(key)? == Some(0usize) { Ok(None) } else { self.count_opt(key) }
    }

    /// A positive number, unless its key is absent or 0.
    pub fn factor(self, key: &str) -> Result<Option<f32>> {
        Ok(self.magnitude(key)?.filter(|&factor| factor != 0.0))
    }

    /// What a norm adds under its square root.
    pub fn epsilon(self) -> Result<f32> {
        let key = match self.centred || self.architecture == TOWER {
            true => "attention.layer_norm_epsilon",
            false => "attention.layer_norm_rms_epsilon",
        };
        self.magnitude(key)?.ok_or_else(|| self.missing(key))
    }

    fn magnitude(self, key: &str) -> Result<Option<f32>> {
        match self.get::<f32>(key)? {
            Some(number) if !(0.0..=f32::MAX).contains(&number) => {
                Err(self.impossible(key, number))
            }
            number => Ok(number),
        }
    }

    pub fn missing(self, key: &str) -> Error {
        self.damaged(format!("the key {} is missing", self.key(key)))
    }

    pub fn impossible(self, key: &str, value: impl std::fmt::Display) -> Error {
        self.damaged(format!("{} is {value}, which is impossible for this model", self.key(key)))
    }
}

/// Tensors, named with their `.weight` or `.bias`. Shapes are (outputs, inputs).
impl FamilyReader<'_> {
    fn name(self, name: &str) -> String {
        let alias = self.aliases.iter().find(|(usual, _)| name.starts_with(usual));
        let name = alias.map_or(name.into(), |(usual, actual)| name.replacen(usual, actual, 1));
        let tower = if self.architecture == TOWER { "v." } else { "" };
        self.layer.map_or_else(|| name.clone(), |layer| format!("{tower}blk.{layer}.{name}"))
    }

    pub fn has(self, name: &str) -> bool {
        self.weights.file.tensor_opt(&self.name(name)).is_some()
    }

    pub fn shape(self, name: &str) -> Result<Vec<usize>> {
        Ok(self.weights.file.tensor(&self.name(name))?.shape().into())
    }

    /// The length of a tensor's outermost axis.
    pub fn rows(self, name: &str) -> Result<usize> {
        let name = self.name(name);
        let rows = self.weights.file.tensor(&name)?.shape().first().filter(|&&rows| rows > 0);
        rows.copied().ok_or_else(|| self.damaged(format!("{name} is empty")))
    }

    pub fn matrix(self, name: &str, shape: &[usize]) -> Result<Weight> {
        self.weights.claim(&self.name(name), self.layer, shape, Storage::Packed)
    }

    /// A stack of matrices, of which MoE routing chooses a few for each token.
    pub fn experts(self, name: &str, shape: &[usize; 3]) -> Result<Weight> {
        self.weights.claim(&self.name(name), self.layer, shape, Storage::Experts)
    }

    /// A matrix whose rows are only looked up.
    pub fn table(self, name: &str, shape: &[usize]) -> Result<Weight> {
        self.weights.claim(&self.name(name), self.layer, shape, Storage::Table)
    }

    /// A tensor that is used value by value, and so cannot be quantised.
    pub fn floats(self, name: &str, shape: &[usize]) -> Result<Weight> {
        // llama.cpp's quantiser drops outer axes of 1.
        let found = self.weights.file.tensor(&self.name(name))?.shape();
        let is_cut = shape.strip_suffix(found).is_some_and(|outer| outer.iter().all(|&it| it == 1));
        let weight = self.matrix(name, if is_cut { found } else { shape })?;
        match weight.info().tensor_type()? {
            stored if stored.is_float() => Ok(weight),
            stored => {
                Err(self.unsupported(format!("a model with {} in {stored}", self.name(name))))
            }
        }
    }

    pub fn floats_opt(self, name: &str, shape: &[usize]) -> Result<Option<Weight>> {
        self.has(name).then(|| self.floats(name, shape)).transpose()
    }

    /// A probe of the inputs of a layer's matrix, if those are being measured.
    pub fn probe(self, weight: &Weight) -> Option<Probe> {
        let mut probes =
            self.weights.probes.as_ref().filter(|_| self.layer.is_some())?.borrow_mut();
        Some(
            probes.push_mut(Probe::new(weight.info().name().into(), weight.info().shape())).clone(),
        )
    }

    /// What the adapters add to a weight of this shape.
    pub fn updates(self, name: &str, shape: &[usize]) -> Result<Updates> {
        Updates::read(&self.weights.adapters, &self.name(name), self.layer, shape)
    }

    /// A vector's values, if the file has it. They are read at once.
    pub fn values(self, name: &str, len: usize) -> Result<Option<Vec<f32>>> {
        let read = || Ok(self.weights.check(&self.name(name), &[len])?.to_f32()?);
        self.has(name).then(|| self.skip(name)).map(|()| read()).transpose()
    }

    /// Leaves out the tensors whose names start with `prefix`.
    pub fn skip(self, prefix: &str) {
        self.weights.skip(self.name(prefix));
    }
}
