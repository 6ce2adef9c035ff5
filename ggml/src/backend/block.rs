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
    pub fn new(allocator: &Allocator, len: usize) -> Result<Self> {
        Ok(match allocator {
            Allocator::Gpu(device, placement) if len > 0 => {
                let explain =
                    |error| Error::from(error).about(format_args!("cannot allocate {len} bytes"));
                let buffer = Buffer::new(device, len, *placement).map_err(explain)?;
                let (host, buffer) = Memory::of_buffer(buffer);
                Self { host: host.unwrap_or_default(), buffer: Some(buffer), len }
            }
            _ => Self { host: Memory::new(len)?, buffer: None, len },
        })
    }

    /// Makes room for `len` bytes. Growing loses the contents.
    pub fn reserve(&mut self, allocator: &Allocator, len: usize) -> Result<()> {
        if len > self.len {
            *self = Self::default();
            *self = Self::new(allocator, len)?;
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The GPU's side of it, if it has one.
    pub fn buffer(&self) -> Option<&Arc<Buffer>> {
        self.buffer.as_ref()
    }

    /// Its buffer, if the CPU cannot reach it.
    pub fn gpu_only(&self) -> Option<&Buffer> {
        self.buffer.as_deref().filter(|_| self.host.len() == 0)
    }
}
