//! Writing keys and values to the pages of a KV cache.

#![allow(unsafe_code)]

use siskin_kernels::{Head, PAGE_TOKENS};

use crate::Result;
use crate::cpu::steps::schedule::attention::{PageRun, Segment};
use crate::cpu::steps::{Port, StepContext};
use crate::cpu::threads::{Grain, ThreadPool};
use crate::memory::Memory;

/// Finds a page, given the sequence, the KV head and the page's number.
pub(super) type LocatePage<'a> = dyn Fn(usize, usize, usize) -> (&'a Memory, usize) + Sync + 'a;

/// Keys and values, each with a row for each head of each token.
pub(crate) struct KvPorts {
    pub keys: Port,
    pub values: Port,
}

pub(super) struct KvWriter<'a> {
    pub context: &'a StepContext<'a>,
    pub kv: &'a KvPorts,
    pub heads: usize,
    pub head: Head,
    pub locate: &'a LocatePage<'a>,
}

impl KvWriter<'_> {
    /// Stores segments, each of which is of a different sequence.
    pub fn run(
        &self,
        pool: &mut ThreadPool,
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
        // Keys are stored transposed, so the first of a run misses many cache lines, and costs as
        // much as eight.
        let grain = Grain::for_cost(2 * (longest + 7) * self.head.size);
        pool.parallel_for(runs.len() * self.heads, grain, [], |tasks, [], _| {
            tasks.for_each(|task| self.store(&runs[task / self.heads], task % self.heads));
        })
    }

    fn store(&self, PageRun(run): &PageRun, head: usize) {
        let (keys, values) =
            (self.context.matrix(self.kv.keys), self.context.matrix(self.kv.values));
        let (memory, start) = (self.locate)(run.sequence, head, run.position / PAGE_TOKENS);
        // SAFETY: each task has a different page or head, and nothing reads pages meanwhile.
        let page = unsafe { memory.part_mut(start..start + self.head.page_bytes()) };
        for (token, slot) in run.tokens.clone().zip(run.position % PAGE_TOKENS..) {
            let row = token * self.heads + head;
            self.context.tier.attention.store(
                self.head,
                page,
                slot,
                keys.row(row),
                values.row(row),
            );
        }
    }
}
