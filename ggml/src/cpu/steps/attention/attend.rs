//! Sharing attention among threads.
//!
//! All the queries that read one key head go to the kernel together, token after token, so that
//! each key is read once for them all. A prompt has many such bundles. A few tokens have too few,
//! so their context is cut into pieces, by its length alone, whose results are then joined.

#![allow(unsafe_code)]

use std::ops::Range;

use arrayvec::ArrayVec;
use siskin_kernels::{AttentionOutput, Head, InOut, MAX_QUERIES, Operand, PAGE_TOKENS, Queries};

use super::store::Locate;
use crate::Result;
use crate::cpu::steps::schedule::attention::{Bundle, Segment, Task, Tasks};
use crate::cpu::steps::{Block, Port, Scene, overlap, pieces};
use crate::cpu::threads::{Grain, Team};
use crate::memory::{LINE, Memory, fits, product};

const LEAST_PIECE_TOKENS: usize = 4 * PAGE_TOKENS;
/// Each piece starts by waiting on memory, so a long context gets longer pieces and not more.
const MOST_PIECES: usize = 8;
/// The number of queries that take as long to serve as their keys take to read.
const QUERIES_PER_READ: usize = 8;

/// Queries and their results, each with a row for each head of each token.
pub(crate) struct Questions {
    pub queries: Port,
    pub heads: usize,
    pub scale: f32,
    pub output: Port,
}

pub(super) struct Attender<'a> {
    pub scene: &'a Scene<'a>,
    pub questions: &'a Questions,
    pub key_heads: usize,
    pub head: Head,
    pub segments: &'a [Segment],
    pub locate: &'a Locate<'a>,
    /// What a query sees, given its sequence and position. Later ones never start or end sooner.
    pub visible: &'a (dyn Fn(usize, usize) -> Range<usize> + Sync),
}

impl Attender<'_> {
    pub fn run(&self, team: &mut Team, lists: &mut Tasks, partials: &mut Memory) -> Result<()> {
        self.list(lists)?;
        partials.reserve(product([lists.partial_floats, 4])?)?;
        let (Tasks { tasks, joins, .. }, partials, size) = (&*lists, &*partials, self.head.size);

        let cost = |task: &Task| {
            let reads = task.bundle.queries.len().div_ceil(QUERIES_PER_READ);
            task.positions.len().saturating_mul(size * reads)
        };
        let grain = Grain::for_cost(tasks.iter().map(cost).max().unwrap_or(0)).at_most(1);
        team.share(tasks.len(), grain, [MAX_QUERIES * (size + 1)], |range, [tile], scratch| {
            tasks[range].iter().for_each(|task| self.attend(task, partials, tile, scratch));
        })?;

        let most = joins.iter().map(Range::len).max().unwrap_or(0);
        let grain = Grain::for_cost(lists.partial_floats / joins.len().max(1));
        team.share(joins.len(), grain, [most, size], |range, [weights, total], _| {
            for pieces in &joins[range] {
                self.join(&tasks[pieces.clone()], partials, &mut weights[..pieces.len()], total);
            }
        })
    }

    /// The number of query heads that share a key head.
    fn group(&self) -> usize {
        self.questions.heads / self.key_heads
    }

    fn list(&self, lists: &mut Tasks) -> Result<()> {
        lists.tasks.clear();
        lists.joins.clear();
        lists.partial_floats = 0;
        let group = self.group();
        for (segment, own) in self.segments.iter().enumerate() {
            let count = own.tokens.len() * group;
            let visible = |query: usize| (self.visible)(own.sequence, own.position + query / group);
            for key_head in 0..self.key_heads {
                // The dearest first, so that the threads finish together.
                for start in (0..count.div_ceil(MAX_QUERIES)).rev().map(|index| index * MAX_QUERIES)
                {
                    let queries = start..count.min(start + MAX_QUERIES);
                    let positions = visible(queries.start).start..visible(queries.end - 1).end;
                    let bundle = Bundle { segment, key_head, queries };
                    if count <= MAX_QUERIES && positions.len() > LEAST_PIECE_TOKENS {
                        self.list_pieces(bundle, positions, lists)?;
                    } else {
                        lists.tasks.push(Task { bundle, positions, partial: None });
                    }
                }
            }
        }
        Ok(())
    }

    fn list_pieces(
        &self,
        bundle: Bundle,
        positions: Range<usize>,
        lists: &mut Tasks,
    ) -> Result<()> {
        let first = lists.tasks.len();
        let floats = (bundle.queries.len() * (self.head.size + 1)).next_multiple_of(LINE / 4);
        let paged = positions.start / PAGE_TOKENS * PAGE_TOKENS..positions.end;
        let len = paged.len().div_ceil(MOST_PIECES).next_multiple_of(PAGE_TOKENS);
        for positions in pieces(paged, len.max(LEAST_PIECE_TOKENS)) {
            lists.tasks.push(Task {
                bundle: bundle.clone(),
                positions,
                partial: Some(lists.partial_floats),
            });
            lists.partial_floats = fits(lists.partial_floats.checked_add(floats))?;
        }
        lists.joins.push(first..lists.tasks.len());
        Ok(())
    }

    /// The row and the position of each query.
    fn queries(&self, bundle: &Bundle) -> impl Iterator<Item = (usize, usize)> {
        let (segment, group, heads) =
            (&self.segments[bundle.segment], self.group(), self.questions.heads);
        let first = segment.tokens.start * heads + bundle.key_head * group;
        bundle.queries.clone().map(move |query| {
            (first + query / group * heads + query % group, segment.position + query / group)
        })
    }

    fn attend(&self, task: &Task, partials: &Memory, tile: &mut [f32], scratch: &mut [u8]) {
        let (bundle, size) = (&task.bundle, self.head.size);
        let (source, sequence) =
            (self.scene.matrix(self.questions.queries), self.segments[bundle.segment].sequence);
        let (mut rows, mut visible) =
            (ArrayVec::<_, MAX_QUERIES>::new(), ArrayVec::<_, MAX_QUERIES>::new());
        for (row, position) in self.queries(bundle) {
            rows.push(source.row(row));
            visible.push(overlap(&(self.visible)(sequence, position), &task.positions));
        }
        let pages = |number| {
            let (memory, start) = (self.locate)(sequence, bundle.key_head, number);
            memory.part(start..start + self.head.page_bytes())
        };

        let len = rows.len() * (size + 1);
        let results = match task.partial {
            // SAFETY: each piece has a different part, which nothing reads until all are done.
            Some(start) => unsafe { partials.floats_mut(start..start + len) },
            None => &mut tile[..len],
        };
        let (values, log_weights) = results.split_at_mut(rows.len() * size);
        let queries = Queries { rows: &rows, visible: &visible, scale: self.questions.scale };
        self.scene.tier.attention.attend(
            self.head,
            queries,
            &pages,
            AttentionOutput { values, log_weights },
            scratch,
        );

        if task.partial.is_none() {
            for ((row, _), values) in self.queries(bundle).zip(values.chunks(size)) {
                self.write(row, values);
            }
        }
    }

    fn join(&self, pieces: &[Task], partials: &Memory, weights: &mut [f32], total: &mut [f32]) {
        let (vectors, bundle, size) = (self.scene.tier.vectors, &pieces[0].bundle, self.head.size);
        let count = bundle.queries.len();
        let results = || {
            let starts = pieces.iter().filter_map(|piece| piece.partial);
            starts.map(|start| partials.floats(start..start + count * (size + 1)))
        };
        for (index, (row, _)) in self.queries(bundle).enumerate() {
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
            self.write(row, total);
        }
    }

    fn write(&self, row: usize, values: &[f32]) {
        // SAFETY: each row is in one bundle, which one task writes: its own or its join.
        unsafe {
            self.scene
                .matrix(self.questions.output)
                .write(&Block::row(row, 0..values.len()), values)
        };
    }
}
