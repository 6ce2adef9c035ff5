//! Writes a model: streams its tensors through the quantiser into a file that gets its name only
//! when it is whole.

use std::{
    fs::File,
    io::Seek,
    num::NonZero,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use siskin_ggml::{Gguf, GgufWriter, TensorType, TensorWriter};

use super::unfinished;
use super::weighted::Inputs;
use super::{
    AtPath, FileOptions, FileType, invalid,
    mix::{self, ModelShape},
};
use crate::resources;
use crate::{Error, Result};

/// The values read at once, and those that one thread encodes at once. Both are whole blocks.
const BATCH: usize = 1 << 22;
const PIECE: usize = 1 << 14;

/// The most bytes between two tensors.
const PADDING: u64 = 32;

/// A tensor to be written.
pub(super) struct Input<'a> {
    pub name: String,
    pub shape: Vec<usize>,
    /// The type that it gets unless it is a matrix to be quantised.
    pub plain_type: TensorType,
    /// Whether it keeps that type even so.
    pub is_final: bool,
    pub data: Data<'a>,
}

pub(super) type ReadAt<'a> = Box<dyn Fn(u64, &mut [u8]) -> Result<()> + 'a>;

/// Bytes of some type, read a batch at a time.
pub(super) struct Data<'a> {
    pub tensor_type: TensorType,
    pub read: ReadAt<'a>,
}

/// All that goes into a file.
pub(super) struct Contents<'a> {
    pub metadata: GgufWriter,
    pub model_shape: ModelShape,
    pub tensors: Vec<Input<'a>>,
    /// The files that are read, none of which may be replaced.
    pub sources: Vec<PathBuf>,
    /// It sees the file before the long work starts, while all its values are zero.
    pub check: &'a dyn Fn(&Gguf) -> Result<()>,
}

pub(super) fn write(
    contents: Contents,
    path: &Path,
    file_type: FileType,
    options: &FileOptions,
) -> Result<()> {
    let Contents { metadata: mut header, model_shape, tensors, sources, check } = contents;
    header.set("general.file_type", file_type.id()).set("general.quantization_version", 2u32);
    let shapes = Vec::from_iter(tensors.iter().map(|it| (it.name.as_str(), it.shape.as_slice())));
    let chosen = mix::choose(file_type, model_shape, options.importance.is_some(), &shapes);
    if let Some(importance) = &options.importance {
        importance.check(&shapes, &chosen)?;
    }
    let tensors: Vec<_> = tensors
        .into_iter()
        .zip(chosen)
        .map(|(tensor, chosen)| {
            (chosen.filter(|_| !tensor.is_final).unwrap_or(tensor.plain_type), tensor)
        })
        .collect();
    let mut total = 0;
    for (target, tensor) in &tensors {
        header.add_tensor(&tensor.name, &tensor.shape, *target)?;
        total += byte_count(*target, tensor.value_count());
    }

    let pool = thread_pool(options)?;
    let mut file = unfinished::create_beside(path, &sources).at(path)?;
    check(&outline(&header, file.as_file_mut(), total + PADDING * tensors.len() as u64).at(path)?)?;
    file.as_file().set_len(0).and_then(|()| file.rewind()).at(path)?;
    let data = header.start(file.as_file_mut()).at(path)?;
    Stream { data, path, pool, options, done: 0, total }.write_all(tensors)?;
    unfinished::finish(file, path, || options.check_cancel()).map(drop)
}

/// Writes the header, and leaves a hole of so many bytes after it.
fn outline(header: &GgufWriter, file: &mut File, data_bytes: u64) -> Result<Gguf> {
    drop(header.start(file)?);
    let length = file.stream_position()? + data_bytes;
    file.set_len(length)?;
    Ok(Gguf::from_file(file.try_clone()?, 0, length)?)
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
        let (name, matrix) = (&tensor.name, self.options.importance.as_ref());
        let matrix = matrix.filter(|_| Inputs::matter_to(target));
        let inputs = matrix.map(|it| it.inputs(name, &tensor.shape)).transpose()?.flatten();
        let [rows, width] = tensor.shape.last_chunk().copied().unwrap_or([1; 2]);
        // With inputs, a piece is one row.
        let piece = if inputs.is_some() { width } else { PIECE };
        let batch = (BATCH / piece).max(1) * piece;
        let encode = |first: u64, values: &[f32]| {
            check_range(values, target, name)?;
            match &inputs {
                Some(all) => {
                    all[(first / width as u64 / rows as u64) as usize].quantize_row(values, target)
                }
                None => Ok(target.quantize(values)?),
            }
        };
        let Data { tensor_type: stored, read } = &tensor.data;
        let bytes = |values| byte_count(*stored, values);
        (0..count).step_by(batch).try_for_each(|start| {
            let len = bytes((count - start).min(batch as u64)) as usize;
            let mut batch = resources::zeros(len, "to hold a tensor")?;
            read(bytes(start), &mut batch)?;
            if *stored == target {
                return self.put(Ok(vec![batch]));
            }
            let pieces = batch.par_chunks(bytes(piece as u64) as usize);
            let pieces = pieces.enumerate().map(|(index, blocks)| {
                encode(start + (index * piece) as u64, &stored.dequantize(blocks)?)
            });
            self.put(self.pool.install(|| pieces.collect()))
        })
    }

    fn put(&mut self, pieces: Result<Vec<Vec<u8>>>) -> Result<()> {
        for piece in pieces? {
            self.data.write(&piece).at(self.path)?;
            self.done += piece.len() as u64;
        }
        self.options.report_writing(self.path, self.done, self.total)
    }
}

fn check_range(values: &[f32], target: TensorType, name: &str) -> Result<()> {
    let is_wide = matches!(target, TensorType::F32 | TensorType::BF16);
    let limit = if is_wide { f32::MAX } else { half::f16::MAX.to_f32() };
    match values.iter().find(|value| !(..=limit).contains(&value.abs())) {
        None => Ok(()),
        Some(value) if value.is_finite() => Err(invalid(format!(
            "tensor {name} holds {value}, which is too large for {target}; use BF16 or F32"
        ))),
        Some(value) => Err(invalid(format!(
            "tensor {name} holds {value}, so the model is damaged; download it again"
        ))),
    }
}
