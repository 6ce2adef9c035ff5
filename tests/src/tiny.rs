//! A tiny model in memory, which a test may alter before it saves it.

use std::fs;
use std::path::{Path, PathBuf};

use siskin_ggml::{GgufWriter, TensorType, Value};
use tempfile::TempDir;

use crate::builder::WIDTH;
use crate::random::{SplitMix64, noise};
use crate::recipes;

/// A model's keys and tensors. Methods take their full names, and panic where others would fail.
#[derive(Clone, Debug)]
#[must_use]
pub struct TinyModel {
    pub(crate) metadata: GgufWriter,
    pub(crate) tensors: Vec<TinyTensor>,
}

#[derive(Clone, Debug)]
pub(crate) struct TinyTensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
    pub stored: TensorType,
}

impl TinyTensor {
    fn to_bytes(&self) -> Vec<u8> {
        if self.stored != TensorType::IQ2_XS {
            return self.stored.quantize(&self.values).unwrap();
        }
        // Nothing quantises to this type. Any bytes make a block, after its f16 scale.
        let (mut random, scale) = (SplitMix64(1), TensorType::F16.quantize(&[1e-3]).unwrap());
        let block = |_| {
            let rest = (2..self.stored.block_bytes()).map(|_| random.uniform(0.0, 256.0) as u8);
            Vec::from_iter(scale.iter().copied().chain(rest))
        };
        (0..self.shape.iter().product::<usize>() / self.stored.block_len())
            .flat_map(block)
            .collect()
    }
}

impl TinyModel {
    /// The model of one of the [`recipes`](crate::recipes()). A seed gives the same bytes everywhere.
    pub fn new(recipe: &str, seed: u64) -> Self {
        recipes::build(recipe, seed)
    }

    /// A Llama that is wide enough for its `ffn_down` matrices to be IQ2_XS. Their blocks are random.
    pub fn with_codebooks() -> Self {
        let hidden = TensorType::IQ2_XS.block_len();
        let mut model = Self::new("llama", 1).set("llama.feed_forward_length", hidden as u32);
        for tensor in &mut model.tensors {
            if tensor.name.contains("ffn_down") {
                (tensor.shape, tensor.stored) = (vec![WIDTH, hidden], TensorType::IQ2_XS);
            } else if tensor.name.contains("ffn_up") || tensor.name.contains("ffn_gate") {
                tensor.shape = vec![hidden, WIDTH];
                tensor.values = noise(&tensor.name, &tensor.shape);
            }
        }
        model
    }

    /// A LoRA adapter that has no tensors yet.
    pub fn adapter(architecture: &str, alpha: f32) -> Self {
        let empty = Self { metadata: GgufWriter::new(), tensors: Vec::new() };
        let named = empty.set("general.architecture", architecture).set("general.type", "adapter");
        named.set("adapter.type", "lora").set("adapter.lora.alpha", alpha)
    }

    /// Adds to each value of a tensor, given its index.
    pub fn shift(mut self, name: &str, change: impl Fn(usize) -> f32) -> Self {
        let tensor = self.tensors.iter_mut().find(|tensor| tensor.name == name).unwrap();
        tensor.values.iter_mut().enumerate().for_each(|(at, value)| *value += change(at));
        self
    }

    /// Adds a key, or replaces its value.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.metadata.set(key, value);
        self
    }

    /// Leaves out a key or a tensor.
    pub fn without(mut self, name: &str) -> Self {
        self.metadata.remove(name);
        self.tensors.retain(|tensor| tensor.name != name);
        self
    }

    /// Adds a tensor that holds one value throughout, or replaces one.
    pub fn fill(self, name: &str, shape: &[usize], value: f32) -> Self {
        self.tensor(name, shape, |_| value)
    }

    /// The same, with a value for each index.
    pub fn tensor(self, name: &str, shape: &[usize], value: impl Fn(usize) -> f32) -> Self {
        let mut model = self.without(name);
        model.push(name.into(), shape, (0..shape.iter().product()).map(value).collect());
        model
    }

    /// Stores in another type each matrix whose rows are a whole number of its blocks. Rows here
    /// are multiples of 32, but too short for blocks of 256.
    pub fn quantized(mut self, stored: TensorType) -> Self {
        for tensor in &mut self.tensors {
            let fits = |row: &usize| row.is_multiple_of(stored.block_len().max(32));
            let is_matrix = tensor.name.ends_with(".weight") && !tensor.name.contains("norm");
            if is_matrix && tensor.shape.len() > 1 && tensor.shape.last().is_some_and(fits) {
                tensor.stored = stored;
            }
        }
        self
    }

    /// The GGUF file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut writer, mut bytes) = (self.metadata.clone(), Vec::new());
        for tensor in &self.tensors {
            writer.add_tensor(&tensor.name, &tensor.shape, tensor.stored).unwrap();
        }
        let mut data = writer.start(&mut bytes).unwrap();
        for tensor in &self.tensors {
            data.write(&tensor.to_bytes()).unwrap();
        }
        data.finish().unwrap();
        bytes
    }

    /// Writes the file, as `tiny.gguf` in a temporary folder.
    pub fn save(&self) -> SavedModel {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("tiny.gguf");
        fs::write(&path, self.to_bytes()).unwrap();
        SavedModel { path, _folder: folder }
    }

    pub(crate) fn push(&mut self, name: String, shape: &[usize], values: Vec<f32>) {
        let stored = TensorType::F32;
        self.tensors.push(TinyTensor { name, shape: shape.into(), values, stored });
    }
}

/// A model on disk, until this is dropped.
#[derive(Debug)]
pub struct SavedModel {
    path: PathBuf,
    _folder: TempDir,
}

impl SavedModel {
    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl AsRef<Path> for SavedModel {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
