//! Steps whose state is of a fixed size. They read the old state and write the new one beside it.

#![allow(unsafe_code)]

use std::ops::Range;

use siskin_kernels::{Operand, RecurrentStep, Rule};

use super::fill::Tiling;
use super::{Block, Output, Port, Step, StepContext, StepRunner};
use crate::Result;
use crate::backend::{RecurrencePlace, Sequence};
use crate::cpu::threads::Grain;

/// A causal convolution, whose state is the last `taps - 1` rows of its input.
pub(crate) struct CausalConv {
    pub source: Port,
    /// A row for each tap.
    pub weights: Port,
    pub state: RecurrencePlace,
    pub output: Output,
}

impl CausalConv {
    /// Part of a row of the sequence's history followed by its tokens, unless it is zeros.
    fn input<'a>(
        &self,
        context: &StepContext<'a>,
        sequence: &Sequence<'a>,
        index: usize,
        columns: Range<usize>,
    ) -> Option<&'a [f32]> {
        let source = context.matrix(self.source);
        match index.checked_sub(context.matrix(self.weights).rows - 1) {
            Some(token) => Some(source.part(sequence.rows.start + token, columns)),
            None => {
                let start = self.state.start + index * source.columns;
                Some(
                    sequence
                        .recurrent(self.state)?
                        .floats(start + columns.start..start + columns.end),
                )
            }
        }
    }
}

impl Step for CausalConv {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        let weights = context.matrix(self.weights);
        let (taps, channels) = (weights.rows, weights.columns);
        // Empty weights may have any number of taps.
        if channels == 0 {
            return Ok(());
        }
        run.fill(&self.output, Tiling::ANY.cost(taps), |block, tile, _| {
            tile.fill(0.0);
            for (row, total) in block.each_row(tile) {
                let sequence = &context.sequences[context.sequence_at(row)];
                for tap in 0..taps {
                    let index = row - sequence.rows.start + tap;
                    if let Some(input) = self.input(context, sequence, index, block.columns.clone())
                    {
                        let weights = weights.part(tap, block.columns.clone());
                        context.tier.vectors.add_product(total, input, Operand::Each(weights));
                    }
                }
            }
        })?;

        for sequence in context.sequences {
            for kept in 0..taps - 1 {
                let start = self.state.start + kept * channels;
                // SAFETY: only the leader is running, and nothing reads the new state in this pass.
                let next = unsafe {
                    sequence.next_recurrent(self.state).floats_mut(start..start + channels)
                };
                match self.input(context, sequence, sequence.rows.len() + kept, 0..channels) {
                    Some(input) => next.copy_from_slice(input),
                    None => next.fill(0.0),
                }
            }
        }
        Ok(())
    }
}

/// The gated delta rule, or a selective scan. Queries, keys, values and the output have a row for each
/// head of each token.
pub(crate) struct Recurrence {
    pub rule: Rule,
    pub inputs: [Port; 5],
    pub key_heads: usize,
    pub state: RecurrencePlace,
    pub output: Port,
}

/// A scan keeps a head's state in parts of at most so many floats, each of which stays in the
/// first-level cache for all the tokens.
const SCAN_PART: usize = 4096;
/// Narrower parts would leave the kernel too few sums at once.
const LEAST_PART_WIDTH: usize = 32;

impl Step for Recurrence {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        let [queries, keys, values, decays, strengths] =
            self.inputs.map(|port| context.matrix(port));
        let (out, heads) = (context.matrix(self.output), decays.columns);
        let width = match self.rule {
            Rule::Scan => (SCAN_PART / keys.columns).max(1).next_multiple_of(LEAST_PART_WIDTH),
            Rule::Delta => values.columns,
        };
        let (parts, width) = (values.columns.div_ceil(width), width.min(values.columns));
        let cost =
            (keys.columns * width).saturating_mul(decays.rows / context.sequences.len().max(1));

        let count = context.sequences.len() * heads * parts;
        // For one token, the state comes from memory, which serves long runs best.
        let grain = Grain::for_cost(cost);
        let grain = if decays.rows > context.sequences.len() { grain.at_most(1) } else { grain };
        run.pool.parallel_for(count, grain, [width], |tasks, [tile], _| {
            for task in tasks {
                let (sequence, head) =
                    (&context.sequences[task / parts / heads], task / parts % heads);
                let columns = task % parts * width..values.columns.min((task % parts + 1) * width);
                let place =
                    |column| self.state.start + (head * values.columns + column) * keys.columns;
                let (place, tile) =
                    (place(columns.start)..place(columns.end), &mut tile[..columns.len()]);
                // SAFETY: each task has a different part, head or sequence.
                let state =
                    unsafe { sequence.next_recurrent(self.state).floats_mut(place.clone()) };
                match sequence.recurrent(self.state) {
                    Some(before) => state.copy_from_slice(before.floats(place)),
                    None => state.fill(0.0),
                }
                let key_head = self.rule.key_head(head, heads, self.key_heads);
                for token in sequence.rows.clone() {
                    let (row, key_row) = (token * heads + head, token * self.key_heads + key_head);
                    let step = RecurrentStep {
                        rule: self.rule,
                        query: queries.row(key_row),
                        key: keys.row(key_row),
                        value: values.part(row, columns.clone()),
                        decay: decays.get(token, head),
                        strength: strengths.get(token, head),
                    };
                    context.tier.vectors.recur(state, step, tile);
                    // SAFETY: each task has a different part, head or sequence.
                    unsafe { out.write(&Block::row(row, columns.clone()), tile) };
                }
            }
        })
    }
}
