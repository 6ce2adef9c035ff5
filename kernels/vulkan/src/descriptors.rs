//! Binding the slots of dispatches to ranges of buffers.

use std::sync::Arc;

use ash::vk;
use bytemuck::{Pod, Zeroable};

use crate::adapter::SLOTS;
use crate::dispatch::{Dispatch, FIRST_READ_SLOT};
use crate::pipelines::Layout;
use crate::{Buffer, Device, Matrix, Placement, Result};

/// Every device can bind a buffer at a multiple of this.
const ALIGNMENT: usize = 256;
/// The most that a binding is larger than its matrix.
pub(crate) const SLACK_BYTES: usize = ALIGNMENT + 16;

/// The uniform buffer of `common.glsl`, padded to its alignment.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    matrices: [[u32; 8]; SLOTS],
    scalars: [[[f32; 4]; 4]; 2],
    padding: [u32; 32],
}

/// The range that a slot binds for a matrix that is not empty.
pub(crate) fn range_of(device: &Device, matrix: &Matrix) -> vk::DescriptorBufferInfo {
    let alignment = device.adapter().limits.min_storage_buffer_offset_alignment.max(16);
    let offset = 4 * matrix.start as u64 / alignment * alignment;
    let end = (4 * (matrix.start + matrix.span()) as u64).next_multiple_of(16);
    assert!(end <= matrix.buffer.bytes() as u64, "a matrix lies within its buffer");
    vk::DescriptorBufferInfo { buffer: matrix.buffer.raw, offset, range: end - offset }
}

/// A descriptor set for each of some dispatches.
pub(crate) struct Descriptors {
    device: Arc<Device>,
    pool: vk::DescriptorPool,
    pub sets: Vec<vk::DescriptorSet>,
    /// The parameters, and then two blanks for the slots that a dispatch leaves empty.
    parameters: Buffer,
}

impl Descriptors {
    pub fn new(device: &Arc<Device>, dispatches: &[&Dispatch]) -> Result<Self> {
        const SIZE: usize = size_of::<Parameters>();
        let count = dispatches.len().max(1);
        let parameters = Buffer::new(device, (count + 1) * SIZE, Placement::Device)?;
        let sizes =
            [(0, SLOTS * count), (SLOTS, count)].map(|(slot, count)| vk::DescriptorPoolSize {
                ty: Layout::descriptor_type(slot),
                descriptor_count: count as u32,
            });
        let info =
            vk::DescriptorPoolCreateInfo::default().max_sets(count as u32).pool_sizes(&sizes);
        // SAFETY: the structure is valid.
        let pool = unsafe { device.raw.create_descriptor_pool(&info, None) }?;
        let mut own = Self { device: Arc::clone(device), pool, sets: Vec::new(), parameters };
        let layouts = vec![device.layout.set; count];
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: the pool was made for these sets.
        own.sets = unsafe { device.raw.allocate_descriptor_sets(&info) }?;

        let part = |offset: usize, len: usize| vk::DescriptorBufferInfo {
            buffer: own.parameters.raw,
            offset: offset as u64,
            range: len as u64,
        };
        let mut all = vec![Parameters::zeroed(); count];
        for (index, (dispatch, parameters)) in dispatches.iter().zip(&mut all).enumerate() {
            let mut ranges = [part(index * SIZE, SIZE); SLOTS + 1];
            for (slot, matrix) in dispatch.slots.iter().enumerate() {
                let Some(matrix) = matrix.as_ref().filter(|matrix| !matrix.is_empty()) else {
                    let blank = usize::from(slot < FIRST_READ_SLOT) * ALIGNMENT;
                    ranges[slot] = part(count * SIZE + blank, ALIGNMENT);
                    continue;
                };
                ranges[slot] = range_of(device, matrix);
                let start = matrix.start - (ranges[slot].offset / 4) as usize;
                let Matrix { inner_rows, outer_stride, row_stride, column_stride, .. } = *matrix;
                let fields = [start, inner_rows, outer_stride, row_stride, column_stride, 0, 0, 0];
                parameters.matrices[slot] = fields.map(|field| field as u32);
            }
            parameters.scalars = dispatch.scalars;
            let writes: [_; SLOTS + 1] = std::array::from_fn(|slot| {
                let write = vk::WriteDescriptorSet::default().dst_set(own.sets[index]);
                let write =
                    write.dst_binding(slot as u32).descriptor_type(Layout::descriptor_type(slot));
                write.buffer_info(&ranges[slot..=slot])
            });
            // SAFETY: each range is aligned and within its buffer, and the set is not in use.
            unsafe { device.raw.update_descriptor_sets(&writes, &[]) };
        }
        own.parameters.write(0, bytemuck::cast_slice(&all))?;
        Ok(own)
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        if self.device.is_idle() {
            // SAFETY: every submission has been waited for.
            unsafe { self.device.raw.destroy_descriptor_pool(self.pool, None) };
        }
    }
}
