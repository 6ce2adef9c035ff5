//! Memory that kernels can reach, and copies to and from it.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, MemoryPropertyFlags as Flags};

use crate::device::CommandPool;
use crate::{Device, Error, Result};

/// Sizes are rounded up to this, so that kernels can read whole vectors at the end.
const GRANULE: usize = 256;
/// Copies go through host memory in pieces of this size.
const STAGING_BYTES: usize = 16 << 20;

/// Who reads a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The GPU.
    Device,
    /// Both, at full speed. It needs [`Adapter::shares_memory`](crate::Adapter::shares_memory).
    Shared,
    /// The CPU. The GPU may be slow to reach it.
    Host,
}

/// One allocation. Its contents start undefined.
pub struct Buffer {
    device: Arc<Device>,
    pub(crate) raw: vk::Buffer,
    memory: vk::DeviceMemory,
    mapping: Option<NonNull<u8>>,
    /// Whether the CPU should use the mapping in place. Uncached memory is very slow to read.
    is_for_host: bool,
    /// The bytes that count against the device's memory.
    counted: u64,
    len: usize,
    id: u64,
}

// SAFETY: the mapping is plain memory, which is read through `&self` and written through `&mut self`.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// Allocates at least `len` bytes.
    pub fn new(device: &Arc<Device>, len: usize, placement: Placement) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        device.check()?;
        let (adapter, raw) = (device.adapter(), &device.raw);
        if len > adapter.buffer_bytes - GRANULE {
            return Err(Error::OutOfMemory);
        }
        let len = len.max(1).next_multiple_of(GRANULE);
        let usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(len as u64).usage(usage);
        // From here on, dropping it frees whatever has been made.
        let mut buffer = Self {
            device: Arc::clone(device),
            // SAFETY: the structure is valid.
            raw: unsafe { raw.create_buffer(&info, None) }?,
            memory: vk::DeviceMemory::null(),
            mapping: None,
            is_for_host: placement == Placement::Host,
            counted: if placement == Placement::Host { 0 } else { len as u64 },
            len,
            id: device.buffers_made.fetch_add(1, Relaxed),
        };
        if device.allocated_bytes.fetch_add(buffer.counted, Relaxed) + buffer.counted
            > adapter.memory_bytes
        {
            return Err(Error::OutOfMemory);
        }

        // SAFETY: the buffer is of this device.
        let needs = unsafe { raw.get_buffer_memory_requirements(buffer.raw) };
        let mapped = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let choices: &[Flags] = match placement {
            Placement::Device if adapter.is_unified() => {
                &[Flags::DEVICE_LOCAL | mapped, Flags::DEVICE_LOCAL]
            }
            Placement::Device => &[Flags::DEVICE_LOCAL],
            Placement::Shared => &[Flags::DEVICE_LOCAL | mapped | Flags::HOST_CACHED],
            Placement::Host => &[mapped | Flags::HOST_CACHED, mapped],
        };
        // Drivers list the fastest types first.
        let find = |&wanted: &Flags| {
            let mut types = (0..).zip(adapter.memory_types.memory_types_as_slice());
            let suits = |&(index, own): &(u32, &vk::MemoryType)| {
                needs.memory_type_bits >> index & 1 == 1 && own.property_flags.contains(wanted)
            };
            Some((types.find(suits)?.0, wanted.contains(mapped)))
        };
        let (index, is_mapped) = choices.iter().find_map(find).ok_or(Error::OutOfMemory)?;
        let flags = adapter.memory_types.memory_types[index as usize].property_flags;
        buffer.is_for_host |= flags.contains(Flags::HOST_CACHED);
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the memory is of a type and a size that suit the buffer.
        unsafe {
            buffer.memory = raw.allocate_memory(&info, None)?;
            raw.bind_buffer_memory(buffer.raw, buffer.memory, 0)?;
            if is_mapped {
                let start = raw.map_memory(buffer.memory, 0, len as u64, Default::default())?;
                buffer.mapping = NonNull::new(start.cast());
            }
        }
        Ok(buffer)
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.len
    }

    /// No other buffer of its device ever has this number.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Its first byte, aligned to 64, if the CPU can use it in place. It can if it is placed so.
    pub fn mapping(&self) -> Option<NonNull<u8>> {
        self.mapping.filter(|_| self.is_for_host)
    }

    /// Copies bytes in.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        assert!(offset + bytes.len() <= self.len);
        if let Some(start) = self.mapping {
            // SAFETY: the range is in bounds, and `&mut self` keeps everything else away.
            unsafe {
                start.add(offset).as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
            };
            return Ok(());
        }
        self.upload(offset, bytes)
    }

    /// Has the GPU copy bytes in.
    pub fn upload(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut staging = Self::new(&self.device, bytes.len().min(STAGING_BYTES), Placement::Host)?;
        for (piece, at) in bytes.chunks(STAGING_BYTES).zip((offset..).step_by(STAGING_BYTES)) {
            staging.write(0, piece)?;
            self.copy_from(at, &staging, 0, piece.len())?;
        }
        Ok(())
    }

    /// Copies bytes out.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(offset + bytes.len() <= self.len);
        if let Some(start) = self.mapping {
            // SAFETY: the range is in bounds.
            unsafe {
                start.add(offset).as_ptr().copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
            };
            return Ok(());
        }
        let staging = Self::new(&self.device, bytes.len().min(STAGING_BYTES), Placement::Host)?;
        for (piece, at) in bytes.chunks_mut(STAGING_BYTES).zip((offset..).step_by(STAGING_BYTES)) {
            staging.copy_from(0, self, at, piece.len())?;
            staging.read(0, piece)?;
        }
        Ok(())
    }

    /// Has the GPU copy `len` bytes, at least one, from a place that does not overlap the target.
    pub fn copy_from(
        &self,
        offset: usize,
        source: &Self,
        source_offset: usize,
        len: usize,
    ) -> Result<()> {
        assert!(len > 0 && offset + len <= self.len && source_offset + len <= source.len);
        assert!(self.id != source.id || offset.abs_diff(source_offset) >= len);
        assert!(Arc::ptr_eq(&self.device, &source.device));
        let region = vk::BufferCopy {
            src_offset: source_offset as u64,
            dst_offset: offset as u64,
            size: len as u64,
        };
        let mut pool = CommandPool::new(&self.device)?;
        // SAFETY: the region is within both buffers, which are borrowed until the copy is done.
        unsafe {
            let copy = |commands| {
                self.device.raw.cmd_copy_buffer(commands, source.raw, self.raw, &[region])
            };
            self.device.submit(pool.record(copy)?).map(drop)
        }
    }

    /// Whether it belongs to this device.
    pub fn is_on(&self, device: &Arc<Device>) -> bool {
        Arc::ptr_eq(&self.device, device)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.device.allocated_bytes.fetch_sub(self.counted, Relaxed);
        if self.device.is_idle() {
            // SAFETY: whatever submits work holds its buffers until that is done.
            unsafe {
                self.device.raw.destroy_buffer(self.raw, None);
                self.device.raw.free_memory(self.memory, None);
            }
        }
    }
}
