//! Writes a model: streams its tensors through the quantiser into a file that gets its name only
//! when it is whole.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use siskin_ggml::{GgufWriter, TensorType, TensorWriter};

use super::unfinished;
use super::{
    AtPath, FileOptions, FileType, Stage, invalid,
    mix::{self, ModelShape},
};
use crate::resources;
use crate::{Error, Result};

/// The values read at once, and those that one thread encodes at once. Both are whole blocks.
const BATCH: usize = 1 << 22;
const PIECE: usize = 1 << 14;

/// A tensor to be written.
pub(super) struct Input<'a> {
    pub name: String,
    pub shape: Vec<usize>,
    /// The type that it gets unless it is a matrix to be quantised.
    pub plain_type: TensorType,
    pub data: Data<'a>,
}

pub(super) type ReadAt<'a> = Box<dyn Fn(u64, &mut [u8]) -> Result<()> + 'a>;

pub(super) enum Data<'a> {
    /// Bytes of some type, read a batch at a time.
    Stored(TensorType, ReadAt<'a>),
    /// Values that have to be made all at once, when their turn comes.
    Computed(Box<dyn FnOnce() -> Result<Vec<f32>> + 'a>),
}

/// All that goes into a file.
pub(super) struct Contents<'a> {
    pub metadata: GgufWriter,
    pub model_shape: ModelShape,
    pub tensors: Vec<Input<'a>>,
    /// The files that are read, none of which may be replaced.
    pub sources: Vec<PathBuf>,
}

pub(super) fn write(
    contents: Contents,
    path: &Path,
    file_type: FileType,
    options: &FileOptions,
) -> Result<()> {
    let Contents { metadata: mut header, model_shape, tensors, sources } = contents;
    header.set("general.file_type", file_type.id()).set("general.quantization_version", 2u32);
    let shapes = Vec::from_iter(tensors.iter().map(|it| (it.name.as_str(), it.shape.as_slice())));
    let chosen = mix::choose(file_type, model_shape, &shapes);
    let tensors: Vec<_> = tensors
        .into_iter()
        .zip(chosen)
        .map(|(tensor, chosen)| (chosen.unwrap_or(tensor.plain_type), tensor))
        .collect();
    let mut total = 0;
    for (target, tensor) in &tensors {
        header.add_tensor(&tensor.name, &tensor.shape, *target)?;
        total += byte_count(*target, tensor.value_count());
    }

    let pool = thread_pool(options)?;
    let mut file = unfinished::create_beside(path, &sources).at(path)?;
    let data = header.start(file.as_file_mut()).at(path)?;
    Stream { data, path, pool, options, done: 0, total }.write_all(tensors)?;
    file.as_file().sync_all().at(path)?;
    file.persist(path).map(drop).map_err(|failure| failure.error).at(path)
}

impl Input<'_> {
    fn value_count(&self) -> u64 {
        self.shape.iter().map(|&axis| axis as u64).product()
    }
}

fn byte_count(tensor_type: TensorType, values: u64) -> u64 {
    values / tensor_type.block_len() as u64 * tensor_type.block_bytes() as u64
}

fn thread_pool(options: &FileOptions) -> Result<rayon::ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = options.threads.unwrap_or(cores).min(cores);
    if threads == 0 {
        return Err(Error::invalid_input("there must be at least one thread"));
    }
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(resources::no_thread)
}

struct Stream<'a> {
    data: TensorWriter<'a>,
    path: &'a Path,
    pool: rayon::ThreadPool,
    options: &'a FileOptions,
    done: u64,
    total: u64,
}

impl Stream<'_> {
    fn write_all(mut self, tensors: Vec<(TensorType, Input)>) -> Result<()> {
        tensors.into_iter().try_for_each(|(target, tensor)| self.tensor(tensor, target))?;
        self.data.finish().at(self.path)
    }

    fn tensor(&mut self, tensor: Input, target: TensorType) -> Result<()> {
        resources::expect_room(2 * BATCH * size_of::<f32>(), "to write a tensor")?;
        let count = tensor.value_count();
        let encode = |values: &[f32]| encode(values, target, &tensor.name);
        match tensor.data {
            Data::Computed(compute) => compute()?.chunks(BATCH).try_for_each(|batch| {
                self.put(self.pool.install(|| batch.par_chunks(PIECE).map(encode).collect()))
            }),
            Data::Stored(stored, read_at) => (0..count).step_by(BATCH).try_for_each(|start| {
                let bytes = |values| byte_count(stored, values);
                let mut batch = resources::zeros(
                    bytes((count - start).min(BATCH as u64)) as usize,
                    "to hold a tensor",
                )?;
                read_at(bytes(start), &mut batch)?;
                if stored == target {
                    return self.put(Ok(vec![batch]));
                }
                let pieces = batch.par_chunks(bytes(PIECE as u64) as usize);
                let pieces = pieces.map(|piece| encode(&stored.dequantize(piece)?));
                self.put(self.pool.install(|| pieces.collect()))
            }),
        }
    }

    fn put(&mut self, pieces: Result<Vec<Vec<u8>>>) -> Result<()> {
        for piece in pieces? {
            self.data.write(&piece).at(self.path)?;
            self.done += piece.len() as u64;
        }
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.options.report(Stage::Writing, &name, self.done, self.total)
    }
}

fn encode(values: &[f32], target: TensorType, name: &str) -> Result<Vec<u8>> {
    let is_wide = matches!(target, TensorType::F32 | TensorType::BF16);
    let limit = if is_wide { f32::MAX } else { half::f16::MAX.to_f32() };
    match values.iter().find(|value| !(..=limit).contains(&value.abs())) {
        None => Ok(target.quantize(values)?),
        Some(value) if value.is_finite() => Err(invalid(format!(
            "tensor {name} holds {value}, which is too large for {target}; use BF16 or F32"
        ))),
        Some(value) => Err(invalid(format!(
            "tensor {name} holds {value}, so the model is damaged; download it again"
        ))),
    }
}
