//! What a recording depends on, and what is sent to the GPU anew for each pass.
//!
//! Inputs, positions and page tables are data, so one recording serves token after token.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::PAGE_TOKENS;
use siskin_kernels_vulkan::Buffer;

use crate::Result;
use crate::backend::{Page, PassData, Sequence, Side, StateLayout};
use crate::ir::{Id, Program};
use crate::memory::fits;

/// Each part of an exchange starts at a multiple of this many words.
pub(super) const ALIGNMENT: usize = 64;

/// The part of a sequence that a recording is made for.
pub(super) struct SequenceShape {
    pub rows: Range<usize>,
    pub is_bidirectional: bool,
    /// One for each cache group. Those of the CPU are empty.
    pub groups: Vec<GroupShape>,
    /// The recurrent state, unless it is zeros.
    pub current: Option<Arc<Buffer>>,
    pub next: Option<Arc<Buffer>>,
}

#[derive(Default)]
pub(super) struct GroupShape {
    /// The slabs that the pass reads or writes, each with its number of pages, in order of id.
    pub slabs: Vec<(Arc<Buffer>, usize)>,
    /// The numbers of the slabs that the pass writes.
    pub written: Vec<usize>,
}

impl GroupShape {
    /// The most words that its page table can take.
    pub fn table_len(&self) -> usize {
        2 + 2 * self.slabs.iter().map(|slab| slab.1).sum::<usize>()
    }

    /// The number of the slab that holds one of its pages.
    fn slab_of(&self, page: &Page) -> usize {
        self.slabs.partition_point(|slab| slab.0.id() < buffer_of(page).id())
    }
}

impl SequenceShape {
    pub fn new(layout: &StateLayout, sequence: &Sequence<'_>) -> Self {
        let group = |index: usize| {
            let (group, table) = (layout.groups[index], &sequence.page_tables[index]);
            if group.side == Side::Cpu {
                return GroupShape::default();
            }
            let mut slabs = Vec::from_iter(pages_seen(sequence, group.window).map(|number| {
                let page = table.page(number);
                (buffer_of(page), page.slab().len() / group.page_bytes)
            }));
            slabs.sort_unstable_by_key(|slab| slab.0.id());
            slabs.dedup_by_key(|slab| slab.0.id());
            let slabs = slabs.into_iter().map(|(buffer, pages)| (Arc::clone(buffer), pages));
            let mut shape = GroupShape { slabs: slabs.collect(), written: Vec::new() };
            let written = pages_from(sequence, sequence.position);
            shape.written = written.map(|number| shape.slab_of(table.page(number))).collect();
            shape.written.sort_unstable();
            shape.written.dedup();
            shape
        };
        let on_gpu = |pages: &[Arc<Page>]| pages.get(Side::Gpu as usize)?.slab().buffer().cloned();
        Self {
            rows: sequence.rows.clone(),
            is_bidirectional: sequence.is_bidirectional,
            groups: (0..layout.groups.len()).map(group).collect(),
            current: on_gpu(sequence.current),
            next: on_gpu(sequence.next),
        }
    }

    /// One that needs every kernel that a sequence of this length can, and is never run.
    pub fn sample(layout: &StateLayout, tokens: usize, buffer: &Arc<Buffer>) -> Self {
        let group = |_| GroupShape { slabs: vec![(Arc::clone(buffer), 1); 2], written: vec![0] };
        Self {
            rows: 0..tokens,
            is_bidirectional: false,
            groups: layout.groups.iter().map(group).collect(),
            current: None,
            next: Some(Arc::clone(buffer)),
        }
    }

    /// Adds numbers that are equal only if a recording for one shape suits the other.
    pub fn extend_key(&self, key: &mut Vec<u64>) {
        let id =
            |buffer: &Option<Arc<Buffer>>| buffer.as_ref().map_or(u64::MAX, |buffer| buffer.id());
        key.extend([
            self.rows.len() as u64,
            self.is_bidirectional.into(),
            id(&self.current),
            id(&self.next),
        ]);
        for GroupShape { slabs, written } in &self.groups {
            key.extend(
                [slabs.len(), written.len()].iter().chain(written).map(|&number| number as u64),
            );
            key.extend(slabs.iter().map(|slab| slab.0.id()));
        }
    }
}

fn buffer_of(page: &Page) -> &Arc<Buffer> {
    page.slab().buffer().expect("the pages of the GPU's caches are in its buffers")
}

/// The pages that the pass reads or writes.
fn pages_seen(sequence: &Sequence<'_>, window: Option<usize>) -> Range<usize> {
    pages_from(sequence, (sequence.position + 1).saturating_sub(window.unwrap_or(usize::MAX)))
}

/// The pages from that of a position to the last that the pass writes.
fn pages_from(sequence: &Sequence<'_>, position: usize) -> Range<usize> {
    position / PAGE_TOKENS..(sequence.position + sequence.rows.len()).div_ceil(PAGE_TOKENS)
}

/// Where things lie in the buffers that go to the GPU and come back, counted in words.
pub(super) struct Exchange {
    pub inputs: Vec<Range<usize>>,
    pub positions: Range<usize>,
    /// By sequence, and then by cache group.
    pub tables: Vec<Vec<Range<usize>>>,
    pub upload_len: usize,
    /// For each step, the largest index that it was given.
    pub largest_indices: Range<usize>,
    pub outputs: Vec<Range<usize>>,
    pub download_len: usize,
}

impl Exchange {
    pub fn new(
        program: &Program,
        dims: &[usize],
        sequences: &[SequenceShape],
        steps: usize,
    ) -> Result<Self> {
        let take = |end: &mut usize, len: usize| -> Result<Range<usize>> {
            let start = *end;
            *end = fits((start + len).next_multiple_of(ALIGNMENT).checked_mul(4))? / 4;
            Ok(start..start + len)
        };
        let values = |end: &mut usize, named: &[(String, Id)]| -> Result<Vec<_>> {
            named.iter().map(|&(_, id)| take(end, program.layout(id, dims)?.len())).collect()
        };
        let (mut up, mut down) = (0, 0);
        let tables = |own: &SequenceShape| {
            own.groups.iter().map(|group| take(&mut up, group.table_len())).collect()
        };
        Ok(Self {
            tables: sequences.iter().map(tables).collect::<Result<_>>()?,
            inputs: values(&mut up, &program.inputs)?,
            positions: take(&mut up, sequences.last().map_or(0, |last| last.rows.end))?,
            upload_len: up.max(ALIGNMENT),
            largest_indices: take(&mut down, steps)?,
            outputs: values(&mut down, &program.outputs)?,
            download_len: down,
        })
    }

    /// Writes what goes to the GPU.
    pub fn fill(
        &self,
        layout: &StateLayout,
        pass: &PassData<'_>,
        shapes: &[SequenceShape],
        words: &mut [u32],
    ) {
        for (place, input) in self.inputs.iter().zip(pass.inputs) {
            words[place.clone()]
                .copy_from_slice(bytemuck::cast_slice(input.floats(0..place.len())));
        }
        for ((sequence, shape), tables) in pass.sequences.iter().zip(shapes).zip(&self.tables) {
            let positions = &mut words[self.positions.clone()][sequence.rows.clone()];
            positions
                .iter_mut()
                .zip(sequence.position..)
                .for_each(|(word, position)| *word = position as u32);
            for (index, group) in layout.groups.iter().enumerate() {
                if group.side == Side::Cpu {
                    continue;
                }
                let seen = pages_seen(sequence, group.window);
                let entries = seen
                    .clone()
                    .map(|number| sequence.page_tables[index].page(number))
                    .flat_map(|page| [shape.groups[index].slab_of(page), page.offset() / 4]);
                let table = [sequence.position, seen.start].into_iter().chain(entries);
                words[tables[index].clone()]
                    .iter_mut()
                    .zip(table)
                    .for_each(|(word, number)| *word = number as u32);
            }
        }
    }
}
