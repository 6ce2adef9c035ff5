//! How the state that a graph declares is arranged.

use siskin_kernels::{Head, Precision};

use crate::memory::{LINE, fits, product};
use crate::{Context, Result};

/// A cache, as a graph declares it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CacheShape {
    pub heads: usize,
    pub size: usize,
    pub window: Option<usize>,
}

/// The caches that have the same window. They come and go together, so one page holds them all.
#[derive(Clone, Copy)]
pub(crate) struct Group {
    pub window: Option<usize>,
    pub page_bytes: usize,
}

/// Where a cache lies in its group's pages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CachePlace {
    pub heads: usize,
    pub head: Head,
    pub window: Option<usize>,
    pub group: usize,
    pub offset: usize,
}

pub(crate) struct Schema {
    context: Context,
    pub groups: Vec<Group>,
    pub caches: Vec<CachePlace>,
    /// Where each recurrence starts, counted in floats.
    pub recurrences: Vec<usize>,
    recurrence_sizes: Vec<usize>,
    pub recurrent_bytes: usize,
}

impl Schema {
    pub fn new(context: &Context, caches: &[CacheShape], recurrences: &[usize]) -> Result<Self> {
        let mut schema = Self {
            context: context.clone(),
            groups: Vec::new(),
            caches: Vec::new(),
            recurrences: Vec::new(),
            recurrence_sizes: recurrences.to_vec(),
            recurrent_bytes: 0,
        };
        caches.iter().try_for_each(|&cache| schema.add_cache(cache))?;
        for &floats in recurrences {
            schema.recurrences.push(schema.recurrent_bytes / 4);
            let bytes = product([floats, 4])?.next_multiple_of(LINE);
            schema.recurrent_bytes = fits(schema.recurrent_bytes.checked_add(bytes))?;
        }
        Ok(schema)
    }

    fn add_cache(&mut self, CacheShape { heads, size, window }: CacheShape) -> Result<()> {
        let group =
            self.groups.iter().position(|group| group.window == window).unwrap_or_else(|| {
                self.groups.push(Group { window, page_bytes: 0 });
                self.groups.len() - 1
            });
        let head = Head { size, precision: Precision::Half };
        let offset = self.groups[group].page_bytes;
        self.groups[group].page_bytes =
            fits(offset.checked_add(product([heads, head.page_bytes()])?))?;
        self.caches.push(CachePlace { heads, head, window, group, offset });
        Ok(())
    }

    /// Whether a state made for one fits the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.context.is(&other.context)
            && self.caches == other.caches
            && self.recurrence_sizes == other.recurrence_sizes
    }
}
