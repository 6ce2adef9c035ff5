//! Writing keys and values to their pages.

#![allow(unsafe_code)]

use siskin_kernels::{Head, PAGE_TOKENS};

use crate::Result;
use crate::cpu::steps::schedule::attention::{PageRun, Segment};
use crate::cpu::steps::{Port, Scene};
use crate::cpu::threads::{Grain, Team};
use crate::memory::Memory;

/// Finds a page, given the sequence, the key head and the page's number.
pub(super) type Locate<'a> = dyn Fn(usize, usize, usize) -> (&'a Memory, usize) + Sync + 'a;

/// Keys and values, each with a row for each head of each token.
pub(crate) struct KeysAndValues {
    pub keys: Port,
    pub values: Port,
}

pub(super) struct Storer<'a> {
    pub scene: &'a Scene<'a>,
    pub given: &'a KeysAndValues,
    pub heads: usize,
    pub head: Head,
    pub locate: &'a Locate<'a>,
}

impl Storer<'_> {
    /// Stores segments, each of which is of a different sequence.
    pub fn run(
        &self,
        team: &mut Team,
        segments: &[Segment],
        runs: &mut Vec<PageRun>,
    ) -> Result<()> {
        runs.clear();
        let mut longest = 0;
        for mut rest in segments.iter().cloned() {
            while !rest.tokens.is_empty() {
                let len = rest.tokens.len().min(PAGE_TOKENS - rest.position % PAGE_TOKENS);
                runs.push(PageRun(Segment {
                    tokens: rest.tokens.start..rest.tokens.start + len,
                    ..rest
                }));
                rest.tokens.start += len;
                rest.position += len;
                longest = longest.max(len);
            }
        }
        // A key spreads over many cold cache lines, so the first of a run costs as much as eight.
        let grain = Grain::for_cost(2 * (longest + 7) * self.head.size);
        team.share(runs.len() * self.heads, grain, [], |tasks, [], _| {
            tasks.for_each(|task| self.store(&runs[task / self.heads], task % self.heads));
        })
    }

    fn store(&self, PageRun(run): &PageRun, head: usize) {
        let (keys, values) =
            (self.scene.matrix(self.given.keys), self.scene.matrix(self.given.values));
        let (memory, start) = (self.locate)(run.sequence, head, run.position / PAGE_TOKENS);
        // SAFETY: each task has a different page or head, and nothing reads pages meanwhile.
        let page = unsafe { memory.part_mut(start..start + self.head.page_bytes()) };
        for (token, slot) in run.tokens.clone().zip(run.position % PAGE_TOKENS..) {
            let row = token * self.heads + head;
            self.scene.tier.attention.store(self.head, page, slot, keys.row(row), values.row(row));
        }
    }
}
