//! The states of one sequence at several lengths, as bytes.
//!
//! For each state in turn come the pages that it needs and the one before it lacks, group by group,
//! and then its recurrent state. So the lengths and the layout decide where each byte belongs.

use std::io::{Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::thread;

use siskin_kernels::PAGE_TOKENS;

use super::state::Snapshot;
use super::{State, StatePool};
use crate::Result;
use crate::backend::{Page, PageKind, PageTable, pages_needed, partly_filled};
use crate::memory::Memory;

impl StatePool {
    /// Numbers that are equal only for pools whose pages are laid out alike.
    pub fn layout_key(&self) -> Vec<u64> {
        let layout = self.layout();
        let groups = layout.groups.iter().flat_map(|it| [it.window.unwrap_or(0), it.page_bytes]);
        let caches = layout.caches.iter().flat_map(|it| {
            [
                it.group,
                it.offset,
                it.heads,
                it.head.size,
                it.head.keys.bits(),
                it.head.values.bits(),
            ]
        });
        let recurrences = layout.recurrences.iter().flat_map(|it| [it.side as usize, it.start]);
        let all = groups.chain(caches).chain(recurrences).chain(layout.recurrent_bytes);
        all.map(|number| number as u64).collect()
    }

    /// The number of bytes that states of these lengths are written as.
    pub fn saved_bytes(&self, lengths: &[usize]) -> u64 {
        let (mut bytes, mut before) = (0u64, 0);
        for &len in lengths {
            for group in &self.layout().groups {
                let pages = new_pages(group.window, before, len).len() as u64;
                bytes = bytes.saturating_add(pages.saturating_mul(group.page_bytes as u64));
            }
            (bytes, before) = (bytes.saturating_add(self.recurrent_bytes() as u64), len);
        }
        bytes
    }

    /// Writes states of this pool. Each is of a longer prefix of the same sequence.
    pub fn write(&self, states: &[State], out: &mut dyn Write) -> Result<()> {
        let (mut buffer, mut before) = (Memory::default(), 0);
        for Snapshot { len, tables, recurrent } in states.iter().map(State::snapshot) {
            for (group, table) in tables.iter().enumerate() {
                for number in new_pages(self.layout().groups[group].window, before, *len) {
                    let bytes = contents(table.page(number), &mut buffer)?;
                    if partly_filled(*len) == Some(number) {
                        self.clear_slots(group, bytes, len % PAGE_TOKENS..PAGE_TOKENS);
                    }
                    out.write_all(bytes)?;
                }
            }
            for page in recurrent {
                out.write_all(contents(page, &mut buffer)?)?;
            }
            before = *len;
        }
        Ok(())
    }

    /// Reads what was written for states of these lengths, which rise from at least 1. Each has the
    /// one before it as its checkpoint.
    pub fn read(&self, lengths: &[usize], input: &mut dyn Read) -> Result<Vec<State>> {
        let mut states = Vec::new();
        let mut earlier = self.state();
        for &len in lengths {
            let mut tables = Vec::new();
            for (index, group) in self.layout().groups.iter().enumerate() {
                let (all, new) =
                    (pages_needed(group.window, len), new_pages(group.window, earlier.len(), len));
                let (mut pages, shared) =
                    (vec![None; all.start], &earlier.snapshot().tables[index]);
                pages.extend((all.start..new.start).map(|at| Some(Arc::clone(shared.page(at)))));
                let new =
                    (1..=new.len()).rev().map(|left| self.pages.take(PageKind::Kv(index), left));
                pages.extend(self.fill(new.collect::<Result<_>>()?, input)?.into_iter().map(Some));
                tables.push(PageTable::new(group.window, pages));
            }
            let recurrent = self.recurrent_kinds().map(|kind| self.pages.take(kind, 1));
            let recurrent = self.fill(recurrent.collect::<Result<_>>()?, input)?;
            earlier = earlier.followed_by(Snapshot { len, tables, recurrent });
            states.push(earlier.fork());
        }
        Ok(states)
    }

    fn fill(&self, pages: Vec<Page>, input: &mut dyn Read) -> Result<Vec<Arc<Page>>> {
        let mut buffer = Memory::default();
        thread::scope(|scope| {
            // Most of the time is the system's, clearing new memory, so a helper starts from the end.
            if pages.len() > 2 && self.signature.context.threads() > 1 {
                let work = Vec::from_iter(pages.iter().rev().map(Page::populator));
                _ = thread::Builder::new()
                    .spawn_scoped(scope, || work.into_iter().for_each(|it| it()));
            }
            let fill = |mut page: Page| {
                buffer.reserve(page.len())?;
                let bytes = &mut buffer.bytes_mut()[..page.len()];
                input.read_exact(bytes)?;
                page.write(bytes).map(|()| Arc::new(page))
            };
            pages.into_iter().map(fill).collect()
        })
    }

    /// The slots past a sequence's end may hold another conversation, which must not be written.
    fn clear_slots(&self, group: usize, page: &mut [u8], slots: Range<usize>) {
        let attention = &self.signature.context.tier().attention;
        for cache in self.layout().caches.iter().filter(|cache| cache.group == group) {
            let (zeros, bytes) = (vec![0.0; cache.head.size], cache.head.page_bytes());
            for head in page[cache.offset..].chunks_mut(bytes).take(cache.heads) {
                for slot in slots.clone() {
                    attention.store(cache.head, head, slot, &zeros, &zeros);
                }
            }
        }
    }
}

/// The pages that a state of `len` tokens needs, less the full ones of a state of `before`.
fn new_pages(window: Option<usize>, before: usize, len: usize) -> Range<usize> {
    let needed = pages_needed(window, len);
    needed.start.max(before / PAGE_TOKENS)..needed.end
}

fn contents<'a>(page: &Page, buffer: &'a mut Memory) -> Result<&'a mut [u8]> {
    buffer.reserve(page.len())?;
    let bytes = &mut buffer.bytes_mut()[..page.len()];
    page.read(bytes).map(|()| bytes)
}
