//! The paged KV cache, and flash attention with it or without.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use siskin_kernels::{PAGE_TOKENS, PANEL_ROWS, Precision};

use crate::dispatch::{Dispatch, Slot};
use crate::{Kernel, Matrix, Recorder, Result, Shader};

/// A multiply-add of attention takes as long as this many of a GEMM.
const COST: usize = 8;
/// The pages of one slab are shared among at most this many workgroups.
const MOST_SPLITS: usize = 32;

/// One sequence's pages of one KV cache.
pub struct Pages {
    /// The page table of `pages.glsl`.
    pub table: Matrix,
    /// For each slab, a row for each page, which holds this cache's part of it.
    pub slabs: Vec<Matrix>,
    /// How the keys are stored, and how the values are.
    pub precisions: [Precision; 2],
}

/// What some queries attend to.
pub enum Keys {
    /// A cache.
    Paged(Pages),
    /// These keys and values, each with a row for each head of each token.
    Rows(Matrix, Matrix),
}

/// The part of a pass that is one sequence.
pub struct Segment {
    /// Its place on the token axis.
    pub tokens: Range<usize>,
    /// How many keys a query sees after its own.
    pub ahead: usize,
    /// What its queries attend to.
    pub keys: Keys,
}

/// Attention for all the sequences of a pass.
pub struct Attention {
    /// A row for each head of each token.
    pub queries: Matrix,
    /// A column with the place of each query's token, unless every token has queries.
    pub chosen: Option<Matrix>,
    /// The number of query heads.
    pub heads: usize,
    /// The number of KV heads.
    pub kv_heads: usize,
    /// What multiplies each score.
    pub scale: f32,
    /// The bound that scores approach.
    pub cap: Option<f32>,
    /// For a cache, a row with a score for each head, which takes its share of the softmax.
    pub sinks: Option<Matrix>,
    /// How many keys a query sees up to its own.
    pub window: usize,
    /// It has the shape of the queries.
    pub output: Matrix,
}

impl Recorder {
    /// Appends one sequence's keys and values, which have a row for each head of each token, to
    /// the pages in the slabs with these numbers.
    pub fn store_kv(
        &mut self,
        [keys, values]: [&Matrix; 2],
        heads: usize,
        pages: &Pages,
        slabs: &[usize],
    ) -> Result<()> {
        let (tokens, size) = (keys.rows / heads, keys.columns);
        let kernel = |shader, own: &[usize]| Kernel::new(shader, own).with_pages(pages.precisions);
        let mut dispatches = Vec::new();
        for &slab in slabs {
            let mut add = |dispatch: Dispatch| {
                let dispatch =
                    dispatch.bind(Slot::State, &pages.table).bind(Slot::Output, &pages.slabs[slab]);
                dispatches.push(dispatch.sizes(&[tokens, heads, slab]));
            };
            if pages.precisions.contains(&Precision::Half) {
                let threads = heads * size.next_multiple_of(PANEL_ROWS) / 2;
                let dispatch = Dispatch::for_elements(
                    kernel(Shader::StoreKv, &[size]),
                    threads,
                    tokens / 2 + 1,
                );
                add(dispatch.bind(Slot::Source, keys).bind(Slot::Operand, values));
            }
            for (half, (source, precision)) in
                [keys, values].into_iter().zip(pages.precisions).enumerate()
            {
                if precision.is_quantised() {
                    let threads = heads * size.div_ceil(precision.block_len());
                    let dispatch = Dispatch::for_elements(
                        kernel(Shader::QuantiseKv, &[size, half]),
                        threads,
                        tokens,
                    );
                    add(dispatch.bind(Slot::Source, source));
                }
            }
        }
        dispatches.into_iter().try_for_each(|dispatch| self.push(dispatch))
    }

    /// Attends, for each sequence.
    pub fn attention(&mut self, attention: &Attention, segments: &[Segment]) -> Result<()> {
        let (queries, heads) = (self.aligned(&attention.queries)?, attention.heads);
        // Merges wait until scratch is short, so that sequences need no barriers between them.
        let (mut merges, scratch_len) = (Vec::new(), self.scratch_len);
        for segment in segments {
            let all = if attention.chosen.is_some() {
                0..queries.rows / heads
            } else {
                segment.tokens.clone()
            };
            let launch = Launch::new(self, attention, segment, all.len());
            let batch =
                (self.slot_len() / (heads * launch.partial_len().max(queries.columns))).max(1);
            for first in all.clone().step_by(batch) {
                if self.scratch_len - scratch_len > self.slot_len() / 8 {
                    merges.drain(..).try_for_each(|merge| self.push(merge))?;
                    self.scratch_len = scratch_len;
                }
                merges.extend(launch.add(self, &queries, first..all.end.min(first + batch))?);
            }
        }
        merges.into_iter().try_for_each(|merge| self.push(merge))
    }
}

/// How one sequence's attention is cut into workgroups.
struct Launch<'a> {
    attention: &'a Attention,
    segment: &'a Segment,
    kernel: Kernel,
    group_queries: usize,
    groups_across: usize,
    /// For each slab, its pages and the number of workgroups that share them.
    slabs: Vec<(usize, usize)>,
}

impl<'a> Launch<'a> {
    fn new(
        recorder: &Recorder,
        attention: &'a Attention,
        segment: &'a Segment,
        tokens: usize,
    ) -> Self {
        let (tiles, queries) = (recorder.tiles(), tokens * attention.heads / attention.kv_heads);
        let precisions = match &segment.keys {
            Keys::Paged(pages) => Some(pages.precisions),
            Keys::Rows(..) => None,
        };
        let (kernel, group_queries, groups_across) =
            tiles.attention(attention.queries.columns, precisions, queries);
        let kernel = kernel.with_scoring(attention.cap.is_some(), attention.sinks.is_some());
        let groups = queries.div_ceil(group_queries) * attention.kv_heads * groups_across;
        let splits = (tiles.busy_groups() / groups.max(1)).min(MOST_SPLITS);
        let pages = match &segment.keys {
            Keys::Paged(pages) => pages.slabs.iter().map(|slab| slab.rows).collect(),
            Keys::Rows(keys, _) => vec![(keys.rows / attention.kv_heads).div_ceil(PAGE_TOKENS)],
        };
        let slabs =
            pages.into_iter().map(|pages: usize| (pages, splits.min(pages).max(1))).collect();
        Self { attention, segment, kernel, group_queries, groups_across, slabs }
    }

    fn parts(&self) -> usize {
        self.slabs.iter().map(|slab| slab.1).sum()
    }

    /// The words of partial results for each query.
    fn partial_len(&self) -> usize {
        self.parts() * (self.attention.output.columns + 2)
    }

    /// Adds the dispatches for some tokens' queries, and returns the one that must merge them.
    fn add(
        &self,
        recorder: &mut Recorder,
        queries: &Matrix,
        tokens: Range<usize>,
    ) -> Result<Option<Dispatch>> {
        let Attention { heads, kv_heads, ref output, .. } = *self.attention;
        let (rows, size) = (tokens.start * heads..tokens.end * heads, output.columns);
        let output = output.slice_rows(rows.clone());
        let partials = (self.parts() > 1).then(|| recorder.scratch(rows.len(), self.partial_len()));
        let mut first_part = 0;
        for (slab, &(pages, splits)) in self.slabs.iter().enumerate() {
            let grid = [
                (rows.len() / kv_heads).div_ceil(self.group_queries),
                kv_heads * self.groups_across,
                splits,
            ];
            let dispatch = Dispatch::new(self.kernel, grid, 2 * COST * self.group_queries * size);
            let dispatch =
                self.bind(dispatch.times_cost(pages.div_ceil(splits) * PAGE_TOKENS), &tokens);
            let dispatch = match &self.segment.keys {
                Keys::Paged(pages) => dispatch
                    .bind(Slot::Weights, &pages.slabs[slab])
                    .bind_any(Slot::Operand, self.attention.sinks.as_ref()),
                Keys::Rows(keys, values) => {
                    dispatch.bind(Slot::Operand, keys).bind(Slot::SecondOperand, values)
                }
            };
            let dispatch = dispatch.bind(Slot::Source, &queries.slice_rows(rows.clone()));
            let dispatch = dispatch.bind(Slot::Output, partials.as_ref().unwrap_or(&output));
            recorder.push(dispatch.sizes(&[slab, first_part, splits]))?;
            first_part += splits;
        }
        Ok(partials.map(|partials| {
            let is_paged = matches!(self.segment.keys, Keys::Paged(_));
            let kernel = Kernel::new(Shader::AttentionMerge, &[size, is_paged.into()]);
            let dispatch = self.bind(Dispatch::for_elements(kernel, rows.len() * size, 1), &tokens);
            dispatch.bind(Slot::Source, &partials).bind(Slot::Output, &output).sizes(&[0; 3])
        }))
    }

    /// Adds what `queries.glsl` needs, up to `slab`.
    fn bind(&self, dispatch: Dispatch, tokens: &Range<usize>) -> Dispatch {
        let (Attention { heads, kv_heads, scale, cap, window, chosen, .. }, own) =
            (self.attention, &self.segment.tokens);
        let chosen = chosen.as_ref().map(|chosen| chosen.slice_rows(tokens.clone()));
        let first_token = if chosen.is_some() { own.start } else { tokens.start - own.start };
        let (table, count) = match &self.segment.keys {
            Keys::Paged(pages) => (Some(&pages.table), own.len()),
            Keys::Rows(keys, _) => (None, keys.rows / kv_heads),
        };
        dispatch
            .bind_any(Slot::State, table)
            .bind_any(Slot::Indices, chosen.as_ref())
            .sizes(&[
                tokens.len(),
                *heads,
                *kv_heads,
                first_token,
                chosen.is_some().into(),
                count,
                *window,
                self.segment.ahead.min(count),
            ])
            .float(scale * cap.map_or(LOG2_E, f32::recip))
            .float(cap.unwrap_or(0.0) * LOG2_E)
            .sizes(&[self.parts()])
            .sharing_output()
    }
}
