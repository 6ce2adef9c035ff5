//! What a recording depends on, and what is sent to the GPU anew for each pass.
//!
//! Inputs, positions and page tables are data, so one recording serves token after token.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::PAGE_TOKENS;
use siskin_kernels_vulkan::Buffer;

use crate::Result;
use crate::backend::{Block, PassData, Sequence, Side, StateLayout};
use crate::ir::{Id, Program};
use crate::memory::fits;

/// Each part of an exchange starts at a multiple of this many words.
pub(super) const ALIGNMENT: usize = 64;

/// The part of a sequence that a recording is made for.
pub(super) struct SequenceShape {
    pub rows: Range<usize>,
    /// One for each cache group. Those of the CPU are empty.
    pub groups: Vec<GroupShape>,
    /// The recurrent state, unless it is zeros.
    pub current: Option<Arc<Buffer>>,
    pub next: Option<Arc<Buffer>>,
}

#[derive(Default)]
pub(super) struct GroupShape {
    /// Each with its number of pages.
    pub slabs: Vec<(Arc<Buffer>, usize)>,
    /// The numbers of the slabs that the pass writes.
    pub written: Vec<usize>,
}

impl GroupShape {
    /// The most words that its page table can take.
    pub fn table_len(&self) -> usize {
        2 + 2 * self.slabs.iter().map(|slab| slab.1).sum::<usize>()
    }
}

impl SequenceShape {
    pub fn new(layout: &StateLayout, sequence: &Sequence<'_>) -> Self {
        let group = |index: usize| {
            let (group, table) = (layout.groups[index], &sequence.page_tables[index]);
            if group.side == Side::Cpu {
                return GroupShape::default();
            }
            let slab =
                |block: &Block| Some((Arc::clone(block.buffer()?), block.len() / group.page_bytes));
            let mut written: Vec<_> =
                pages_from(sequence, sequence.position).map(|page| table.slot(page).slab).collect();
            written.sort_unstable();
            written.dedup();
            GroupShape {
                slabs: sequence.memory.pages[index].slabs.iter().filter_map(slab).collect(),
                written,
            }
        };
        let recurrent = &sequence.memory.recurrent[Side::Gpu as usize];
        Self {
            rows: sequence.rows.clone(),
            groups: (0..layout.groups.len()).map(group).collect(),
            current: recurrent.current.buffer().filter(|_| sequence.position > 0).cloned(),
            next: recurrent.next.buffer().cloned(),
        }
    }

    /// One that needs every kernel that a sequence of this length can, and is never run.
    pub fn sample(layout: &StateLayout, tokens: usize, buffer: &Arc<Buffer>) -> Self {
        let group = |_| GroupShape { slabs: vec![(Arc::clone(buffer), 1); 2], written: vec![0] };
        Self {
            rows: 0..tokens,
            groups: layout.groups.iter().map(group).collect(),
            current: None,
            next: Some(Arc::clone(buffer)),
        }
    }

    /// Adds numbers that are equal only if a recording for one shape suits the other.
    pub fn extend_key(&self, key: &mut Vec<u64>) {
        let id =
            |buffer: &Option<Arc<Buffer>>| buffer.as_ref().map_or(u64::MAX, |buffer| buffer.id());
        key.extend([self.rows.len() as u64, id(&self.current), id(&self.next)]);
        for GroupShape { slabs, written } in &self.groups {
            key.extend(
                [slabs.len(), written.len()].iter().chain(written).map(|&number| number as u64),
            );
            key.extend(slabs.iter().map(|slab| slab.0.id()));
        }
    }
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
    pub fn fill(&self, layout: &StateLayout, pass: &PassData<'_>, words: &mut [u32]) {
        for (place, input) in self.inputs.iter().zip(pass.inputs) {
            words[place.clone()]
                .copy_from_slice(bytemuck::cast_slice(input.floats(0..place.len())));
        }
        for (sequence, tables) in pass.sequences.iter().zip(&self.tables) {
            let positions = &mut words[self.positions.clone()][sequence.rows.clone()];
            positions
                .iter_mut()
                .zip(sequence.position..)
                .for_each(|(word, position)| *word = position as u32);
            for ((group, pages), place) in
                layout.groups.iter().zip(sequence.page_tables).zip(tables)
            {
                if group.side == Side::Cpu {
                    continue;
                }
                let seen = pages_from(
                    sequence,
                    (sequence.position + 1).saturating_sub(group.window.unwrap_or(usize::MAX)),
                );
                let entries = seen
                    .clone()
                    .map(|number| pages.slot(number))
                    .flat_map(|slot| [slot.slab, slot.offset / 4]);
                let table = [sequence.position, seen.start].into_iter().chain(entries);
                words[place.clone()]
                    .iter_mut()
                    .zip(table)
                    .for_each(|(word, number)| *word = number as u32);
            }
        }
    }
}
