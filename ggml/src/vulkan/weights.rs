//! Weights on a GPU. They are packed as for the CPU, which can so read them in shared memory.

use std::any::Any;
use std::sync::Arc;

use siskin_kernels_vulkan::{Buffer, Weights};

use super::Gpu;
use crate::cpu::weights::{Codebooks, Packed, load_with, pack};
use crate::memory::Memory;
use crate::tensor::{PackedWeights, Storage, TensorSpec};
use crate::{LoadOptions, Result, Tensor};

struct GpuWeights {
    buffer: Arc<Buffer>,
    /// Their place in the buffer. Its memory is the CPU's view of that, or else empty.
    packed: Packed,
}

impl GpuWeights {
    fn packed_on_host(&self) -> Result<Packed> {
        if self.packed.memory.len() > 0 {
            return Ok(self.packed.clone());
        }
        let mut memory = Memory::new(self.bytes())?;
        self.buffer.read(self.packed.offset, memory.bytes_mut())?;
        Ok(Packed { memory: Arc::new(memory), offset: 0, ..self.packed.clone() })
    }
}

impl PackedWeights for GpuWeights {
    fn bytes(&self) -> usize {
        self.packed.bytes()
    }

    fn unpack(&self, values: &mut [f32]) -> Result<()> {
        self.packed_on_host()?.unpack(values)
    }

    fn on_host(&self) -> Result<(Arc<Memory>, usize)> {
        self.packed_on_host()?.on_host()
    }
}

impl Gpu {
    /// Makes tensors. Those that are packed go to the GPU a piece at a time, except any that is too
    /// large for one of its buffers.
    pub(super) fn load_tensors(
        &self,
        specs: &[TensorSpec<'_>],
        options: &LoadOptions,
    ) -> Result<Vec<Tensor>> {
        let mut tensors = self.cpu.lead(|pool| {
            load_with(pool, specs, options, Codebooks::Expanded, &|pool, allocations, progress| {
                let mut all: Vec<Box<dyn PackedWeights>> = Vec::new();
                for allocation in allocations {
                    if allocation.bytes >= self.device.adapter().buffer_bytes {
                        log::warn!(
                            "a tensor is larger than a buffer of the GPU, so it stays with the CPU"
                        );
                        let packed = allocation.tensors_in(allocation.pack(pool, progress)?);
                        all.extend(packed.into_iter().map(|packed| Box::new(packed) as _));
                        continue;
                    }
                    let mut buffer = Buffer::new(&self.device, allocation.bytes, self.placement())?;
                    allocation
                        .stream(pool, progress, &mut |at, part| Ok(buffer.write(at, part)?))?;
                    let (host, buffer) = Memory::of_buffer(buffer);
                    for packed in allocation.tensors_in(Arc::new(host.unwrap_or_default())) {
                        all.push(Box::new(GpuWeights { buffer: Arc::clone(&buffer), packed }));
                    }
                }
                Ok(all)
            })
        })?;
        let too_large = tensors.iter_mut().filter(|tensor| packed_as::<Packed>(tensor).is_some());
        too_large.for_each(Tensor::keep_on_cpu);
        Ok(tensors)
    }

    /// A tensor as the weights of a product. It is packed and copied now, unless it is here already.
    pub(super) fn weights(&self, tensor: &Tensor) -> Result<Weights> {
        let describe = |packed: &Packed, buffer, offset| Weights {
            buffer,
            offset,
            format: packed.format,
            matrices: packed.matrices,
            outputs: packed.rows,
            columns: packed.columns,
        };
        if let Some(own) =
            packed_as::<GpuWeights>(tensor).filter(|own| own.buffer.is_on(&self.device))
        {
            return Ok(describe(&own.packed, Arc::clone(&own.buffer), own.packed.offset));
        }
        let packed = pack(&self.cpu, tensor)?.expanded()?;
        let mut buffer = Buffer::new(&self.device, packed.bytes(), self.placement())?;
        buffer.write(0, packed.memory.part(packed.offset..packed.offset + packed.bytes()))?;
        Ok(describe(&packed, Arc::new(buffer), 0))
    }
}

fn packed_as<T: Any>(tensor: &Tensor) -> Option<&T> {
    let Storage::Packed(packed) = tensor.storage() else { return None };
    (&**packed as &dyn Any).downcast_ref()
}
