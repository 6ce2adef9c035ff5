//! Flash attention, shared among threads.
//!
//! With GQA, several query heads read one KV head. Their queries go to the kernel as one group,
//! token after token, so that each key is read once for them all. Prefill has many such groups.
//! Decode has too few to occupy the threads, so its context is cut into pieces whose results are
//! then merged (flash decoding). The cut depends on the length alone, and not on the number of
//! threads.

#![allow(unsafe_code)]

use std::ops::Range;

use arrayvec::ArrayVec;
use siskin_kernels::{
    AttentionOutput, Binary, Format, Head, InOut, MAX_QUERIES, Operand, PAGE_TOKENS, Queries,
    SPAN_BLOCK,
};

use super::store::LocatePage;
use crate::Result;
use crate::cpu::steps::schedule::attention::{QueryGroup, Segment, Task, Tasks};
use crate::cpu::steps::{Block, Port, StepContext, overlap, pieces};
use crate::cpu::threads::{Grain, ThreadPool};
use crate::ir::Scoring;
use crate::memory::{LINE, Memory, fits, product};

const LEAST_PIECE_TOKENS: usize = 4 * PAGE_TOKENS;
/// Each piece starts with cache misses, so a long context gets longer pieces and not more of them.
const MOST_PIECES: usize = 8;
/// With this many queries, the arithmetic takes as long as reading the keys from memory.
const QUERIES_PER_READ: usize = 8;

/// Queries and their results, each with a row for each head of each token.
pub(crate) struct QueryPorts {
    pub input: Port,
    pub heads: usize,
    pub scoring: Scoring,
    pub output: Port,
}

pub(super) struct FlashAttention<'a> {
    pub context: &'a StepContext<'a>,
    pub queries: &'a QueryPorts,
    pub kv_heads: usize,
    pub head: Head,
    pub segments: &'a [Segment],
    pub locate: &'a LocatePage<'a>,
    /// The positions that a query sees, given its sequence and position. Neither end of the range
    /// goes down as the position rises.
    pub visible: &'a (dyn Fn(usize, usize) -> Range<usize> + Sync),
}

impl FlashAttention<'_> {
    pub fn run(
        &self,
        pool: &mut ThreadPool,
        buffers: &mut Tasks,
        partials: &mut Memory,
    ) -> Result<()> {
        self.list(buffers)?;
        partials.reserve(product([buffers.partial_floats, 4])?)?;
        let (Tasks { tasks, joins, .. }, partials, size) = (&*buffers, &*partials, self.head.size);

        let cost = |task: &Task| {
            let reads = task.group.queries.len().div_ceil(QUERIES_PER_READ);
            task.positions.len().saturating_mul(size * reads)
        };
        let grain = Grain::for_cost(tasks.iter().map(cost).max().unwrap_or(0));
        // One sequence's pieces cost the same, and a thread that claims several prefetches across them.
        let is_even = self.segments.len() == 1 && !joins.is_empty();
        let grain = if is_even { grain } else { grain.at_most(1) };
        let grain =
            if joins.is_empty() && self.is_prefill() { grain.with_little_cores() } else { grain };
        pool.parallel_for(
            tasks.len(),
            grain,
            [MAX_QUERIES * (size + 1)],
            |range, [tile], scratch| {
                let claimed = &tasks[range];
                for (index, task) in claimed.iter().enumerate() {
                    self.attend(task, claimed.get(index + 1), partials, tile, scratch);
                }
            },
        )?;

        let most = joins.iter().map(Range::len).max().unwrap_or(0);
        let grain = Grain::for_cost(buffers.partial_floats / joins.len().max(1));
        pool.parallel_for(joins.len(), grain, [most, size], |range, [weights, total], _| {
            for pieces in &joins[range] {
                self.join(&tasks[pieces.clone()], partials, &mut weights[..pieces.len()], total);
            }
        })
    }

    /// The number of query heads that share a KV head.
    fn gqa_ratio(&self) -> usize {
        self.queries.heads / self.kv_heads
    }

    fn is_prefill(&self) -> bool {
        self.segments.iter().any(|segment| segment.tokens.len() * self.gqa_ratio() > MAX_QUERIES)
    }

    fn list(&self, buffers: &mut Tasks) -> Result<()> {
        buffers.tasks.clear();
        buffers.joins.clear();
        buffers.partial_floats = 0;
        let ratio = self.gqa_ratio();
        for (segment, own) in self.segments.iter().enumerate() {
            let count = own.tokens.len() * ratio;
            let visible = |query: usize| (self.visible)(own.sequence, own.position + query / ratio);
            // A short context is not cut or rounded, so that its results do not depend on the batch.
            // In a batch whose products are rotated, they do anyway.
            let form =
                self.context.tier.products.input_form(Format::Q4_0, SPAN_BLOCK, own.tokens.len());
            let exact = match self.queries.scoring.may_round {
                true if form.encoding.has_spans() => 0,
                true => count.min(LEAST_PIECE_TOKENS.saturating_sub(own.position) * ratio),
                false => count,
            };
            for kv_head in 0..self.kv_heads {
                // The latest tokens see the most keys, so they go first, and the threads finish
                // together.
                for queries in last_first(exact..count).chain(last_first(0..exact)) {
                    let positions = visible(queries.start).start..visible(queries.end - 1).end;
                    let is_rounded = queries.start >= exact;
                    let group = QueryGroup { segment, kv_head, queries, is_rounded };
                    if count <= MAX_QUERIES && positions.len() > LEAST_PIECE_TOKENS {
                        self.list_pieces(group, positions, buffers)?;
                    } else {
                        buffers.tasks.push(Task { group, positions, partial: None });
                    }
                }
            }
        }
        Ok(())
    }

    fn list_pieces(
        &self,
        group: QueryGroup,
        positions: Range<usize>,
        buffers: &mut Tasks,
    ) -> Result<()> {
        let first = buffers.tasks.len();
        let floats = (group.queries.len() * (self.head.size + 1)).next_multiple_of(LINE / 4);
        let paged = positions.start / PAGE_TOKENS * PAGE_TOKENS..positions.end;
        let len = paged.len().div_ceil(MOST_PIECES).next_multiple_of(PAGE_TOKENS);
        for positions in pieces(paged, len.max(LEAST_PIECE_TOKENS)) {
            buffers.tasks.push(Task {
                group: group.clone(),
                positions,
                partial: Some(buffers.partial_floats),
            });
            buffers.partial_floats = fits(buffers.partial_floats.checked_add(floats))?;
        }
        buffers.joins.push(first..buffers.tasks.len());
        Ok(())
    }

    /// The row and the position of each query.
    fn queries(&self, group: &QueryGroup) -> impl Iterator<Item = (usize, usize)> {
        let (segment, ratio, heads) =
            (&self.segments[group.segment], self.gqa_ratio(), self.queries.heads);
        let first = segment.tokens.start * heads + group.kv_head * ratio;
        group.queries.clone().map(move |query| {
            (first + query / ratio * heads + query % ratio, segment.position + query / ratio)
        })
    }

    fn page(&self, group: &QueryGroup, number: usize) -> &[u8] {
        let (memory, start) =
            (self.locate)(self.segments[group.segment].sequence, group.kv_head, number);
        memory.part(start..start + self.head.page_bytes())
    }

    fn attend(
        &self,
        task: &Task,
        next: Option<&Task>,
        partials: &Memory,
        tile: &mut [f32],
        scratch: &mut [u8],
    ) {
        let (group, size) = (&task.group, self.head.size);
        let (source, sequence) =
            (self.context.matrix(self.queries.input), self.segments[group.segment].sequence);
        let (mut rows, mut visible) =
            (ArrayVec::<_, MAX_QUERIES>::new(), ArrayVec::<_, MAX_QUERIES>::new());
        for (row, position) in self.queries(group) {
            rows.push(source.row(row));
            visible.push(overlap(&(self.visible)(sequence, position), &task.positions));
        }
        let pages = |number| self.page(group, number);
        let next_page = next
            .filter(|next| !next.positions.is_empty())
            .map(|next| self.page(&next.group, next.positions.start / PAGE_TOKENS));

        let len = rows.len() * (size + 1);
        let results = match task.partial {
            // SAFETY: each piece has a different part, which nothing reads until all are done.
            Some(start) => unsafe { partials.floats_mut(start..start + len) },
            None => &mut tile[..len],
        };
        let (values, log_weights) = results.split_at_mut(rows.len() * size);
        let Scoring { scale, cap, .. } = self.queries.scoring;
        let queries = Queries { rows: &rows, visible: &visible, scale, cap, next_page };
        let (kernels, out) = (self.context.tier.attention, AttentionOutput { values, log_weights });
        if group.is_rounded {
            kernels.attend_rounded(self.head, queries, &pages, out, scratch);
        } else {
            kernels.attend(self.head, queries, &pages, out, scratch);
        }

        if task.partial.is_none() {
            let results = values.chunks_mut(size).zip(log_weights);
            for ((row, _), (values, log_weight)) in self.queries(group).zip(results) {
                self.yield_to_sink(row, values, || *log_weight);
                self.write(row, values);
            }
        }
    }

    fn join(&self, pieces: &[Task], partials: &Memory, weights: &mut [f32], total: &mut [f32]) {
        let (vectors, group, size) = (self.context.tier.vectors, &pieces[0].group, self.head.size);
        let count = group.queries.len();
        let results = || {
            let starts = pieces.iter().filter_map(|piece| piece.partial);
            starts.map(|start| partials.floats(start..start + count * (size + 1)))
        };
        for (index, (row, _)) in self.queries(group).enumerate() {
            for (weight, results) in weights.iter_mut().zip(results()) {
                *weight = results[count * size + index];
            }
            vectors.softmax(InOut::in_place(weights));
            total.fill(0.0);
            for (&weight, results) in weights.iter().zip(results()) {
                vectors.add_product(
                    total,
                    &results[index * size..][..size],
                    Operand::Scalar(weight),
                );
            }
            self.yield_to_sink(row, total, || {
                // Any piece's weight and its share give the sum of all, and the largest most exactly.
                let logs = results().map(|results| results[count * size + index]);
                logs.fold(f32::MIN, f32::max) - vectors.max(weights).ln()
            });
            self.write(row, total);
        }
    }

    /// A sink takes its share of the softmax, and adds no value.
    fn yield_to_sink(&self, row: usize, values: &mut [f32], log_weight: impl FnOnce() -> f32) {
        if let Some(sink) = self.queries.scoring.sinks.get(row % self.queries.heads) {
            let kept = Operand::Scalar(1.0 / (1.0 + (sink - log_weight()).exp()));
            self.context.tier.vectors.binary(Binary::Mul, InOut::in_place(values), kept);
        }
    }

    fn write(&self, row: usize, values: &[f32]) {
        // SAFETY: each row is in one group, which one task writes: its own or its join.
        unsafe {
            self.context
                .matrix(self.queries.output)
                .write(&Block::row(row, 0..values.len()), values)
        };
    }
}

/// Cuts some queries into groups for the kernel, and gives the last group first.
fn last_first(queries: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = queries.end;
    queries.step_by(MAX_QUERIES).rev().map(move |start| start..end.min(start + MAX_QUERIES))
}
