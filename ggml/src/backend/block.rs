//! Allocations that the CPU can reach, or a GPU, or both.

use std::sync::Arc;

use siskin_kernels_vulkan::{Buffer, Device, Placement};

use crate::memory::Memory;
use crate::{Error, Result};

/// Where blocks come from.
#[derive(Clone)]
pub(crate) enum Allocator {
    Host,
    Gpu(Arc<Device>, Placement),
}

#[derive(Default)]
pub(crate) struct Block {
    /// It is empty if only the GPU can reach the block.
    pub host: Memory,
    buffer: Option<Arc<Buffer>>,
    len: usize,
}

impl Block {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The GPU's side of it, once it has been given room there.
    pub fn buffer(&self) -> Option<&Arc<Buffer>> {
        self.buffer.as_ref()
    }

    /// Makes room for `len` bytes. Growing loses the contents.
    #[inline]
    pub fn reserve(&mut self, allocator: &Allocator, len: usize) -> Result<()> {
        if len <= self.len {
            return Ok(());
        }
        *self = Self::default();
        *self = match allocator {
            Allocator::Host => Self { host: Memory::new(len)?, buffer: None, len },
            Allocator::Gpu(device, placement) => {
                let explain =
                    |error| Error::from(error).about(format_args!("cannot allocate {len} bytes"));
                let buffer = Buffer::new(device, len, *placement).map_err(explain)?;
                let (host, buffer) = Memory::of_buffer(buffer);
                Self { host: host.unwrap_or_default(), buffer: Some(buffer), len }
            }
        };
        Ok(())
    }

    /// Copies a block of the same size and allocator.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        match (&self.buffer, &source.buffer) {
            (Some(own), Some(other)) => own.copy_from(0, other, 0, self.len)?,
            _ => self.host.bytes_mut().copy_from_slice(source.host.part(0..source.len)),
        }
        Ok(())
    }
}
