//! Making tensors: packing those that suit a product, and decoding the rest to f32.

use std::sync::Arc;

use siskin_kernels::PANEL_ROWS;

use super::Packed;
use super::cache::PackedCache;
use super::group::{Group, PIECE_BYTES};
use crate::cpu::device::Cpu;
use crate::cpu::threads::{Grain, Team};
use crate::memory::{Memory, product};
use crate::tensor::{Meter, Order, Source, Storage};
use crate::{Gguf, LoadOptions, Result, Tensor, TensorType};

/// Makes tensors, by way of a packed cache for this tier if they are all from `file` and the
/// options name a folder.
pub(crate) fn load(
    team: &mut Team,
    tier: &'static str,
    orders: &[Order<'_>],
    file: Option<&Gguf>,
    options: &LoadOptions,
) -> Result<Vec<Tensor>> {
    let groups = Group::arrange(orders.iter().filter(|order| wants_packing(order)))?;
    let meter = Meter::start(options, Group::total_bytes(&groups))?;
    let cache = options.packed_cache.as_deref().zip(file);
    let cached = match cache {
        Some((folder, file)) if !groups.is_empty() => {
            PackedCache { folder, file, tier }.map(team, &groups, &meter)?
        }
        _ => None,
    };
    let memories: Vec<Arc<Memory>> = match cached {
        Some(memories) => memories,
        None => groups.iter().map(|group| group.pack(team, &meter)).collect::<Result<_>>()?,
    };

    let mut packed = groups.iter().zip(memories).flat_map(|(group, memory)| group.settle(memory));
    let tensors = orders.iter().map(|order| {
        let storage = match wants_packing(order).then(|| packed.next()).flatten() {
            Some(packed) => Storage::Packed(Box::new(packed)),
            None => Storage::Plain(Arc::new(decode(order, team)?)),
        };
        Ok(Tensor::new(order.shape, order.tensor_type, storage))
    });
    let tensors = tensors.collect::<Result<_>>()?;
    meter.finish()?;
    Ok(tensors)
}

/// The panels of a tensor that has two axes or more and is not empty. It is packed now, unless it
/// was when it was loaded.
pub(crate) fn pack(cpu: &Cpu, tensor: &Tensor) -> Result<Packed> {
    let order = |tensor_type, source| Order { shape: tensor.shape(), tensor_type, source };
    let order = match tensor.storage() {
        Storage::Packed(packed) => return Ok(Packed::of(&**packed).clone()),
        Storage::Table(info) => order(tensor.tensor_type(), Source::File(info)),
        Storage::Plain(memory) => {
            order(TensorType::F32, Source::Bytes(memory.part(0..memory.len())))
        }
    };
    let (group, options) = (Group::arrange([&order])?.remove(0), LoadOptions::new());
    let meter = Meter::start(&options, group.bytes as u64)?;
    let memory = cpu.lead(|team| group.pack(team, &meter))?;
    Ok(group.settle(memory).remove(0))
}

fn wants_packing(order: &Order<'_>) -> bool {
    let is_tall = matches!(*order.shape, [.., rows, _] if rows >= PANEL_ROWS);
    !order.shape.contains(&0) && (is_tall || !order.format().is_float())
}

/// Decodes a tensor that is of floats, or empty.
fn decode(order: &Order<'_>, team: &mut Team) -> Result<Memory> {
    const PIECE: usize = PIECE_BYTES / 4;
    let mut memory = Memory::new(product(order.shape.iter().copied().chain([4]))?)?;
    let values: &mut [f32] = bytemuck::cast_slice_mut(memory.bytes_mut());
    let pieces = values.chunks_mut(PIECE).enumerate().collect();
    team.try_each(pieces, Grain::at_least(1), PIECE, |(index, values), buffer| {
        let first = *index * PIECE;
        order.format().dequantize(order.read(first..first + values.len(), buffer)?, values);
        Ok(())
    })?;
    Ok(memory)
}
