//! Making tensors: packing those that suit a product, and decoding the rest to f32.

use std::sync::Arc;

use siskin_kernels::PANEL_ROWS;

use super::allocation::{Allocation, PIECE_BYTES};
use super::cache::PackedCache;
use super::{Codebooks, Packed, mapped};
use crate::cpu::device::Cpu;
use crate::cpu::threads::{Grain, ThreadPool};
use crate::memory::{Memory, product};
use crate::tensor::{PackedWeights, Progress, Storage, TensorData, TensorSpec};
use crate::{Gguf, LoadOptions, Result, Tensor, TensorType};

/// Makes tensors. Those that a packed model holds as panels are mapped.
pub(crate) fn load(
    pool: &mut ThreadPool,
    tier: &'static str,
    specs: &[TensorSpec<'_>],
    file: Option<&Gguf>,
    options: &LoadOptions,
) -> Result<Vec<Tensor>> {
    let mapped = mapped::map(specs, Codebooks::of(options))?;
    if mapped.iter().all(Option::is_none) {
        return read(pool, tier, specs, file, options);
    }
    let rest = specs.iter().zip(&mapped).filter(|(_, panels)| panels.is_none());
    let rest = Vec::from_iter(rest.map(|(spec, _)| *spec));
    let mut rest = read(pool, tier, &rest, file, &options.unobserved())?.into_iter();
    mapped::populate(pool, mapped.iter().flatten(), options)?;
    let tensors = specs.iter().zip(mapped).filter_map(|(spec, panels)| match panels {
        Some(it) => Some(Tensor::new(spec.shape, spec.tensor_type, Storage::Packed(Box::new(it)))),
        None => rest.next(),
    });
    Ok(tensors.collect())
}

/// Reads tensors, by way of a packed cache for this tier if they are all from `file` and the
/// options name a folder.
fn read(
    pool: &mut ThreadPool,
    tier: &'static str,
    specs: &[TensorSpec<'_>],
    file: Option<&Gguf>,
    options: &LoadOptions,
) -> Result<Vec<Tensor>> {
    load_with(pool, specs, options, Codebooks::of(options), &|pool, allocations, progress| {
        let cached = match options.packed_cache.as_deref().zip(file) {
            Some((folder, file)) if !allocations.is_empty() => {
                PackedCache { folder, file, tier }.map(pool, allocations, progress)?
            }
            _ => None,
        };
        let memories: Vec<Arc<Memory>> = match cached {
            Some(memories) => memories,
            None => allocations
                .iter()
                .map(|allocation| allocation.pack(pool, progress))
                .collect::<Result<_>>()?,
        };
        let packed = allocations
            .iter()
            .zip(memories)
            .flat_map(|(allocation, memory)| allocation.tensors_in(memory));
        Ok(packed.map(|packed| Box::new(packed) as _).collect())
    })
}

/// Packs the tensors of some allocations, and gives them in order.
pub(crate) type Pack<'a> = dyn Fn(&mut ThreadPool, &[Allocation<'_>], &Progress<'_>) -> Result<Vec<Box<dyn PackedWeights>>>
    + 'a;

/// Makes tensors, with a back end's own way to hold those that are packed.
pub(crate) fn load_with(
    pool: &mut ThreadPool,
    specs: &[TensorSpec<'_>],
    options: &LoadOptions,
    codebooks: Codebooks,
    pack: &Pack<'_>,
) -> Result<Vec<Tensor>> {
    let allocations =
        Allocation::arrange(specs.iter().filter(|spec| wants_packing(spec)), codebooks)?;
    let progress = Progress::start(options, Allocation::total_bytes(&allocations))?;
    let mut packed = pack(pool, &allocations, &progress)?.into_iter();
    let tensors = specs.iter().map(|spec| {
        let storage = match wants_packing(spec).then(|| packed.next()).flatten() {
            Some(packed) => Storage::Packed(packed),
            None => Storage::Plain(Arc::new(decode(spec, pool)?)),
        };
        Ok(Tensor::new(spec.shape, spec.tensor_type, storage))
    });
    let tensors = tensors.collect::<Result<_>>()?;
    progress.finish()?;
    Ok(tensors)
}

/// The panels of a tensor that has two axes or more and is not empty. It is packed now, unless it
/// was when it was loaded.
pub(crate) fn pack(cpu: &Cpu, tensor: &Tensor) -> Result<Packed> {
    let spec = |tensor_type, data| TensorSpec { shape: tensor.shape(), tensor_type, data };
    let spec = match tensor.storage() {
        Storage::Packed(packed) => return Packed::of(tensor, &**packed),
        Storage::Table(info) => spec(tensor.tensor_type(), TensorData::File(info)),
        Storage::Plain(memory) => {
            spec(TensorType::F32, TensorData::Bytes(memory.part(0..memory.len())))
        }
    };
    let allocation = Allocation::arrange([&spec], Codebooks::Indexed)?.remove(0);
    let options = LoadOptions::new();
    let progress = Progress::start(&options, allocation.bytes as u64)?;
    let memory = cpu.lead(|pool| allocation.pack(pool, &progress))?;
    Ok(allocation.tensors_in(memory).remove(0))
}

fn wants_packing(spec: &TensorSpec<'_>) -> bool {
    let is_tall = matches!(*spec.shape, [.., rows, _] if rows >= PANEL_ROWS);
    !spec.shape.contains(&0) && (is_tall || !spec.format().is_float())
}

/// Decodes a tensor that is of floats, or empty.
fn decode(spec: &TensorSpec<'_>, pool: &mut ThreadPool) -> Result<Memory> {
    const PIECE: usize = PIECE_BYTES / 4;
    let mut memory = Memory::new(product(spec.shape.iter().copied().chain([4]))?)?;
    let values: &mut [f32] = bytemuck::cast_slice_mut(memory.bytes_mut());
    let pieces = values.chunks_mut(PIECE).enumerate().collect();
    pool.try_each(pieces, Grain::at_least(1), PIECE, |(index, values), buffer| {
        let first = *index * PIECE;
        spec.format().dequantize(spec.read(first..first + values.len(), buffer)?, values);
        Ok(())
    })?;
    Ok(memory)
}
