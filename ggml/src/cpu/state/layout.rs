//! Where each KV cache lies in a page, and each recurrence in the recurrent state.

use siskin_kernels::{Head, Precision};

use crate::Result;
use crate::ir::{CacheShape, Program};
use crate::memory::{LINE, fits, product};

/// Where a KV cache lies in the pages of its cache group.
#[derive(Clone, Copy)]
pub(crate) struct CachePlace {
    pub heads: usize,
    pub head: Head,
    pub window: Option<usize>,
    pub group: usize,
    pub offset: usize,
}

#[derive(Default)]
pub(crate) struct StateLayout {
    /// For each cache group, the size of a page, which holds a part of every cache in the group.
    pub page_bytes: Vec<usize>,
    pub caches: Vec<CachePlace>,
    /// Where each recurrence starts, counted in floats.
    pub recurrences: Vec<usize>,
    pub recurrent_bytes: usize,
}

impl StateLayout {
    pub fn new(program: &Program) -> Result<Self> {
        let windows = program.cache_windows();
        let mut layout = Self { page_bytes: vec![0; windows.len()], ..Self::default() };
        for &CacheShape { heads, size, window } in &program.caches {
            let group = windows.iter().position(|&own| own == window).expect("it has a group");
            let (head, offset) =
                (Head { size, precision: Precision::Half }, layout.page_bytes[group]);
            layout.page_bytes[group] =
                fits(offset.checked_add(product([heads, head.page_bytes()])?))?;
            layout.caches.push(CachePlace { heads, head, window, group, offset });
        }
        for &floats in &program.recurrences {
            layout.recurrences.push(layout.recurrent_bytes / 4);
            let bytes = product([floats, 4])?.next_multiple_of(LINE);
            layout.recurrent_bytes = fits(layout.recurrent_bytes.checked_add(bytes))?;
        }
        Ok(layout)
    }
}
