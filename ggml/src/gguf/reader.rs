//! An open GGUF file.

use std::sync::Arc;
use std::{
    collections::HashMap,
    fmt,
    fs::File,
    path::{Path, PathBuf},
};

use super::{
    FromValue, TensorInfo, Value,
    format::{damaged, invalid},
    header::Header,
    region::FileRegion,
    shards::{self, Place},
};
use crate::{Error, ErrorKind, Result};

/// An open GGUF file, or all the shards of a split one.
///
/// Opening reads and checks the metadata and the list of tensors. Their data is read on demand.
/// Every error names the file. A [packed model](Self::is_packed) opens in the same way.
///
/// ```no_run
/// let file = siskin_ggml::Gguf::open("model.gguf")?;
/// let width: usize = file.get("llama.embedding_length")?;
/// let tokens: Vec<&str> = file.get("tokenizer.ggml.tokens")?;
/// assert_eq!(file.tensor("token_embd.weight")?.shape(), [tokens.len(), width]);
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
#[derive(Clone)]
pub struct Gguf {
    name: String,
    paths: Vec<PathBuf>,
    pub(super) regions: Vec<Arc<FileRegion>>,
    version: u32,
    size: u64,
    metadata: Vec<(String, Value)>,
    tensors: Vec<TensorInfo>,
    key_index: HashMap<String, usize>,
    tensor_index: HashMap<String, usize>,
}

impl Gguf {
    /// Opens a file of version 2 or 3. Any shard of a split model opens all of it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::join(path.display().to_string(), shards::open(path)?)
    }

    /// Reads a model that takes up `length` bytes at `offset` in an open file, such as an asset in
    /// an Android package. It cannot be a shard.
    pub fn from_file(file: File, offset: u64, length: u64) -> Result<Self> {
        const NAME: &str = "the model file";
        let region = FileRegion::new(NAME.into(), file, offset, length);
        let header = Header::read(region.map_err(|error| error.about(NAME))?)?;
        if let Some(Place { number, count }) = Place::of(&header)? {
            let message = format!("{NAME} is shard {number} of {count}; open shards by their path");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Self::join(NAME.into(), vec![header])
    }

    fn join(name: String, mut shards: Vec<Header>) -> Result<Self> {
        let (version, metadata) = (shards[0].version, std::mem::take(&mut shards[0].metadata));
        let size = shards.iter().map(|shard| shard.region.len).sum();
        let paths = shards.iter().filter_map(|shard| shard.region.path.clone()).collect();
        let regions = shards.iter().map(|shard| shard.region.clone()).collect();
        let tensors: Vec<_> = shards.into_iter().flat_map(|shard| shard.tensors).collect();
        let twice = |repeated| damaged(format!("{repeated} appears twice")).about(&name);
        let key_index = index(metadata.iter().map(|(key, _)| key.as_str())).map_err(twice)?;
        let tensor_index = index(tensors.iter().map(TensorInfo::name)).map_err(twice)?;
        Ok(Self { name, paths, regions, version, size, metadata, tensors, key_index, tensor_index })
    }

    /// What messages call this file: its path, if it was opened by one.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path of each shard, or of the one file. There is none after `from_file`.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The version of the format.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The size in bytes, of all shards together.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether this is a packed model, which `siskin-llm` makes of a GGUF file. It reads as that
    /// file does, and has its [size](Self::size), but its matrices are mapped and need no packing.
    /// So it must not be written to while its tensors are in use.
    pub fn is_packed(&self) -> bool {
        self.regions.iter().any(|region| region.packed.is_some())
    }

    /// Every key with its value, in the file's order.
    pub fn metadata(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.metadata.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// Whether the file has this key.
    pub fn contains(&self, key: &str) -> bool {
        self.key_index.contains_key(key)
    }

    /// The value of a key that must be present.
    pub fn get<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<T> {
        self.get_opt(key)?.ok_or_else(|| self.fault(format!("the key {key} is missing")))
    }

    /// The value of a key that may be absent. One of another type is still an error.
    pub fn get_opt<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<Option<T>> {
        let Some(&index) = self.key_index.get(key) else { return Ok(None) };
        let value = &self.metadata[index].1;
        let mismatch = || self.fault(format!("{key} is {value}, but should be {}", T::wanted()));
        value.get().map(Some).ok_or_else(mismatch)
    }

    /// Every tensor, in the file's order.
    pub fn tensors(&self) -> &[TensorInfo] {
        &self.tensors
    }

    /// A tensor that must be present.
    pub fn tensor(&self, name: &str) -> Result<&TensorInfo> {
        self.tensor_opt(name).ok_or_else(|| self.fault(format!("the tensor {name} is missing")))
    }

    /// A tensor that may be absent.
    pub fn tensor_opt(&self, name: &str) -> Option<&TensorInfo> {
        self.tensor_index.get(name).map(|&index| &self.tensors[index])
    }

    fn fault(&self, cause: String) -> Error {
        invalid(format!("{}: {cause}; download or convert the model again", self.name))
    }
}

impl fmt::Debug for Gguf {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Gguf").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The position of each name, or the first name that is repeated.
fn index<'a>(
    names: impl Iterator<Item = &'a str>,
) -> std::result::Result<HashMap<String, usize>, &'a str> {
    let mut positions = HashMap::new();
    for (position, name) in names.enumerate() {
        if positions.insert(name.to_owned(), position).is_some() {
            return Err(name);
        }
    }
    Ok(positions)
}
