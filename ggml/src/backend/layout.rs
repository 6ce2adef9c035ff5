//! Where each KV cache lies in a page, and each recurrence in the recurrent state. The CPU and the
//! GPU lay them out alike, so either can go on from the other where they share memory.

use siskin_kernels::Head;

use super::Allocator;
use crate::Result;
use crate::ir::{CacheShape, Program};
use crate::memory::{LINE, fits, product};

/// Whose memory something is in, or who runs a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Cpu,
    Gpu,
}

/// Caches with the same window and side gain and lose tokens together, so they share a page table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CacheGroup {
    pub window: Option<usize>,
    pub side: Side,
    /// The size of a page, which holds a part of every cache in the group.
    pub page_bytes: usize,
}

/// Where a KV cache lies in the pages of its cache group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CachePlace {
    pub heads: usize,
    pub head: Head,
    pub window: Option<usize>,
    pub group: usize,
    pub offset: usize,
}

/// Where a recurrence lies in the recurrent state of its side, counted in floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RecurrencePlace {
    pub side: Side,
    pub start: usize,
}

pub(crate) struct StateLayout {
    pub groups: Vec<CacheGroup>,
    pub caches: Vec<CachePlace>,
    pub recurrences: Vec<RecurrencePlace>,
    /// By side.
    pub recurrent_bytes: [usize; 2],
    /// By side.
    pub allocators: [Allocator; 2],
}

impl StateLayout {
    pub fn on_cpu(program: &Program) -> Result<Self> {
        let sides = |count| vec![Side::Cpu; count];
        Self::new(
            program,
            &sides(program.caches.len()),
            &sides(program.recurrences.len()),
            Allocator::Host,
        )
    }

    /// Takes the side of each cache and of each recurrence.
    pub fn new(
        program: &Program,
        caches: &[Side],
        recurrences: &[Side],
        gpu: Allocator,
    ) -> Result<Self> {
        let mut layout = Self {
            groups: Vec::new(),
            caches: Vec::new(),
            recurrences: Vec::new(),
            recurrent_bytes: [0; 2],
            allocators: [Allocator::Host, gpu],
        };
        for (&CacheShape { heads, size, window, keys, values }, &side) in
            program.caches.iter().zip(caches)
        {
            let known =
                layout.groups.iter().position(|own| (own.window, own.side) == (window, side));
            let group = known.unwrap_or_else(|| {
                layout.groups.push(CacheGroup { window, side, page_bytes: 0 });
                layout.groups.len() - 1
            });
            let (head, offset) = (
                Head { size, keys: keys.precision(), values: values.precision() },
                layout.groups[group].page_bytes,
            );
            layout.groups[group].page_bytes =
                fits(offset.checked_add(product([heads, head.page_bytes()])?))?;
            layout.caches.push(CachePlace { heads, head, window, group, offset });
        }
        for (&floats, &side) in program.recurrences.iter().zip(recurrences) {
            let total = &mut layout.recurrent_bytes[side as usize];
            layout.recurrences.push(RecurrencePlace { side, start: *total / 4 });
            *total = fits(total.checked_add(product([floats, 4])?.next_multiple_of(LINE)))?;
        }
        Ok(layout)
    }
}

impl PartialEq for StateLayout {
    fn eq(&self, other: &Self) -> bool {
        (&self.groups, &self.caches, &self.recurrences)
            == (&other.groups, &other.caches, &other.recurrences)
    }
}
