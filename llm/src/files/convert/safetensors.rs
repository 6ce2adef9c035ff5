//! Finds the tensors in a folder's safetensors files, and reads them by position.
//!
//! The `safetensors` crate wants a whole file in memory and counts bytes in `usize`, so it cannot
//! read a shard of several gigabytes on a 32-bit phone.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{Read, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
    rc::Rc,
};

use serde::Deserialize;
use siskin_ggml::TensorType;

use super::json;
use crate::resources;
use crate::{
    Error, Result,
    files::{AtPath, invalid, listing::entries, names, unsupported},
};

pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const WEIGHTS_INDEX: &str = "model.safetensors.index.json";

/// The names of the files that hold the weights, whether or not they are there.
pub(crate) fn weight_files(folder: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let path = folder.join(WEIGHTS_INDEX);
    let index = if folder.join(WEIGHTS).exists() { None } else { json::read::<Index>(&path)? };
    let Some(index) = index else { return Ok([WEIGHTS.into()].into()) };
    let files: BTreeSet<_> = index.weight_map.into_values().collect();
    match files.iter().find(|name| !names::is_plain(name) || !name.ends_with(".safetensors")) {
        Some(name) => Err(invalid(format!("{name:?} is not the name of a shard"))).at(&path),
        None => Ok(files),
    }
}

/// Every tensor of a model, by name.
pub(super) struct Weights(pub BTreeMap<String, Stored>);

pub(super) struct Stored {
    pub shape: Vec<usize>,
    pub dtype: String,
    start: u64,
    len: u64,
    shard: Rc<Shard>,
}

struct Shard {
    path: PathBuf,
    file: File,
}

impl Weights {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut weights = Self(BTreeMap::new());
        for name in weight_files(folder)? {
            let path = folder.join(&name);
            if !path.is_file() {
                let is_pytorch = entries(folder)?.iter().any(|(name, _)| name.ends_with(".bin"));
                let advice = match is_pytorch {
                    true => "PyTorch's .bin files cannot be read, so save the model as safetensors",
                    false => "download it into the folder",
                };
                return Err(invalid(format!("the file is missing; {advice}"))).at(&path);
            }
            weights.add_shard(&path).at(&path)?;
        }
        Ok(weights)
    }

    pub fn open_file(path: &Path) -> Result<Self> {
        let mut weights = Self(BTreeMap::new());
        weights.add_shard(path).at(path).map(|()| weights)
    }

    fn add_shard(&mut self, path: &Path) -> Result<()> {
        #[derive(Deserialize)]
        struct Entry {
            dtype: String,
            shape: Vec<usize>,
            data_offsets: (u64, u64),
        }
        let shard = Rc::new(Shard { path: path.into(), file: File::open(path)? });
        let (header, data_start) = shard.header()?;
        let entries = header.into_iter().filter(|(name, _)| name != "__metadata__");
        let entries = entries.map(|(name, entry)| Ok((name, Entry::deserialize(entry)?)));
        let mut entries: Vec<_> = entries.collect::<serde_json::Result<_>>().map_err(damaged)?;
        entries.sort_by_key(|(_, entry)| entry.data_offsets);

        let mut end = 0;
        for (name, Entry { dtype, shape, data_offsets: (from, to) }) in entries {
            if from < end || to < from {
                return Err(damaged(format!("tensor {name:?} overlaps another")));
            }
            end = to;
            let (start, len) = (data_start.saturating_add(from), to - from);
            let stored = Stored { shape, dtype, start, len, shard: shard.clone() };
            if self.0.insert(name.clone(), stored).is_some() {
                return Err(damaged(format!("tensor {name:?} is in another shard too")));
            }
        }
        shard.check_holds(data_start.saturating_add(end))
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid(format!("the file is damaged, or not safetensors: {cause}; download it again"))
}

impl Shard {
    /// The JSON header, and where it ends.
    fn header(&self) -> Result<(serde_json::Map<String, serde_json::Value>, u64)> {
        let mut start = [0; json::LFS_POINTER.len()];
        self.read_at(0, &mut start)?;
        if start == json::LFS_POINTER {
            return Err(json::lfs_pointer());
        }
        let len = u64::from_le_bytes(start.as_chunks().0[0]);
        if len > json::MAX_FILE_BYTES {
            return Err(damaged(format!("its header claims {len} bytes")));
        }
        self.check_holds(8 + len)?;
        let mut header = resources::zeros(len as usize, "for its header")?;
        self.read_at(8, &mut header)?;
        Ok((serde_json::from_slice(&header).map_err(damaged)?, 8 + len))
    }

    fn check_holds(&self, needed: u64) -> Result<()> {
        match self.file.metadata()?.len() {
            size if size >= needed => Ok(()),
            size => Err(invalid(format!(
                "the file is incomplete: it has {size} bytes, but needs {needed}; download it again"
            ))),
        }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.check_holds(offset + buffer.len() as u64)?;
        (&self.file).seek(SeekFrom::Start(offset))?;
        Ok((&self.file).read_exact(buffer)?)
    }
}

impl Stored {
    /// Its type, once that has been checked against its shape and size.
    pub fn checked_type(&self) -> Result<TensorType> {
        let dtype = &self.dtype;
        let Some(float) = dtype.parse().ok().filter(|known: &TensorType| known.is_float()) else {
            return Err(unsupported(format!(
                "its type is {dtype:?}; convert the model's original F32, F16 or BF16 weights"
            )));
        };
        self.check_size(float.block_bytes()).map(|()| float)
    }

    /// Checks that it has so many bytes for each value, and some values.
    pub fn check_size(&self, value_bytes: usize) -> Result<()> {
        let Self { shape, len, .. } = self;
        match shape.iter().try_fold(value_bytes as u64, |all, &axis| all.checked_mul(axis as u64)) {
            Some(bytes @ 1..) if bytes == *len => Ok(()),
            _ => Err(damaged(format!("{len} bytes do not make a shape of {shape:?}"))),
        }
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.shard.read_at(self.start + offset, buffer).at(&self.shard.path)
    }

    pub fn bytes(&self, places: Range<u64>) -> Result<Vec<u8>> {
        let len = (places.end - places.start).try_into().unwrap_or(usize::MAX);
        let mut bytes = resources::zeros(len, "to hold a tensor")?;
        self.read_at(places.start, &mut bytes)?;
        Ok(bytes)
    }

    pub fn values(&self, places: Range<u64>) -> Result<Vec<f32>> {
        let float = self.checked_type()?;
        let size = float.block_bytes() as u64;
        Ok(float.dequantize(&self.bytes(places.start * size..places.end * size)?)?)
    }
}
