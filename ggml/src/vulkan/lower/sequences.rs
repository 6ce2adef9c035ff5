//! Lowering the operations that depend on the sequences of a pass.

use std::ops::Range;

use siskin_kernels_vulkan::{Attention, ChainOp, Keys, Matrix, Pages, RecurrentState, Segment};

use super::{Lowered, Lowering};
use crate::backend::CachePlace;
use crate::ir::{Id, Op, Scoring, Value};
use crate::vulkan::exchange::SequenceShape;

impl Lowering<'_> {
    pub(super) fn sequence_operation(
        &mut self,
        id: Id,
        value: &Value,
        chain: &[ChainOp],
        result: Id,
    ) -> Lowered {
        let (inputs, sequences) = (&value.inputs, self.sequences);
        match value.op {
            Op::Positions => {
                let place = &self.exchange.positions;
                let (source, output) = (
                    Matrix::dense(self.buffers.inputs, place.start, place.len(), 1),
                    self.column(result)?,
                );
                self.recorder.elementwise(&source, &[], &output)?;
            }
            Op::RopeAngles(ref angles) => {
                let turns = Matrix::dense(
                    &self.resources.constants,
                    self.resources.starts[&id],
                    angles.turns.len(),
                    2,
                );
                let (positions, output) = (self.column(inputs[0])?, self.rows(result)?);
                self.recorder.rope_angles(&turns, angles.magnitude, &positions, &output)?;
            }
            Op::Rope(pairing) => {
                let (heads, angles, output) =
                    (self.matrix(inputs[0], 1)?, self.rows(inputs[1])?, self.matrix(result, 1)?);
                self.recorder.rope((pairing, value.fixed_size(2)), &heads, &angles, &output)?;
            }
            Op::StoreKv { cache } => {
                let (both, cache) =
                    ([self.rows(inputs[0])?, self.rows(inputs[1])?], &self.state.caches[cache]);
                for (index, sequence) in sequences.iter().enumerate() {
                    let both =
                        both.each_ref().map(|all| heads_of(all, cache.heads, &sequence.rows));
                    let (pages, written) =
                        (self.pages(index, cache), &sequence.groups[cache.group].written);
                    self.recorder.store_kv(both.each_ref(), cache.heads, &pages, written)?;
                }
            }
            Op::Attention { cache, ref scoring } => {
                let (cache, tokens) = (&self.state.caches[cache], self.exchange.positions.len());
                let attention = Attention {
                    chosen: inputs
                        .get(2)
                        .map(|&chosen| self.indices(chosen, tokens))
                        .transpose()?,
                    window: cache.window.unwrap_or(usize::MAX),
                    sinks: self.resources.starts.get(&id).map(|&start| {
                        Matrix::dense(&self.resources.constants, start, 1, scoring.sinks.len())
                    }),
                    ..self.attention(value, cache.heads, scoring, result)?
                };
                let segment = |(index, own): (usize, &SequenceShape)| Segment {
                    tokens: own.rows.clone(),
                    ahead: if own.is_bidirectional && scoring.sees_ahead { usize::MAX } else { 0 },
                    keys: Keys::Paged(self.pages(index, cache)),
                };
                let segments: Vec<_> = sequences.iter().enumerate().map(segment).collect();
                self.recorder.attention(&attention, &segments)?;
            }
            Op::Attend(ref scoring) => self.attend(value, scoring, result)?,
            Op::CausalConv { recurrence } => {
                let (source, weights, output) =
                    (self.rows(inputs[0])?, self.rows(inputs[1])?, self.rows(result)?);
                for sequence in sequences {
                    let state =
                        self.recurrent(sequence, recurrence, [weights.rows - 1, weights.columns]);
                    let [source, output] =
                        [&source, &output].map(|all| all.slice_rows(sequence.rows.clone()));
                    let chain: Vec<_> =
                        chain.iter().map(|op| op.slice_rows(sequence.rows.clone())).collect();
                    self.recorder.causal_conv(&source, &weights, &state, &chain, &output)?;
                }
            }
            Op::Recurrence { recurrence, rule } => {
                let all =
                    inputs.iter().map(|&input| self.rows(input)).collect::<Lowered<Vec<_>>>()?;
                let (output, heads) = (self.rows(result)?, value.fixed_size(1));
                let key_heads = self.program.values[inputs[0]].fixed_size(1);
                for sequence in sequences {
                    let state = self.recurrent(
                        sequence,
                        recurrence,
                        [heads * all[0].columns, output.columns],
                    );
                    let rows_each = [key_heads, key_heads, heads, 1, 1];
                    let own = std::array::from_fn(|index| {
                        heads_of(&all[index], rows_each[index], &sequence.rows)
                    });
                    self.recorder.recur(
                        rule,
                        &own,
                        &state,
                        &heads_of(&output, heads, &sequence.rows),
                    )?;
                }
            }
            _ => unreachable!("{} is lowered elsewhere, or is no step", value.origin.name),
        }
        Ok(())
    }

    fn attention(
        &mut self,
        value: &Value,
        kv_heads: usize,
        scoring: &Scoring,
        result: Id,
    ) -> Lowered<Attention> {
        let (queries, output) = (self.rows(value.inputs[0])?, self.rows(result)?);
        Ok(Attention {
            queries,
            chosen: None,
            heads: value.fixed_size(1),
            kv_heads,
            scale: scoring.scale,
            cap: scoring.cap,
            sinks: None,
            window: scoring.window.map_or(usize::MAX, |[before, _]| before.saturating_add(1)),
            output,
        })
    }

    fn attend(&mut self, value: &Value, scoring: &Scoring, result: Id) -> Lowered {
        let (program, inputs) = (self.program, &value.inputs);
        let kv_heads = program.values[inputs[1]].fixed_size(1);
        let attention = self.attention(value, kv_heads, scoring, result)?;
        let (keys, values) = (self.rows(inputs[1])?, self.rows(inputs[2])?);
        let ahead = scoring.window.map_or(usize::MAX, |[_, after]| after);
        let segments =
            if inputs.iter().all(|&id| Some(program.values[id].shape[0]) == program.token_axis) {
                let segment = |own: &SequenceShape| Segment {
                    tokens: own.rows.clone(),
                    ahead,
                    keys: Keys::Rows(
                        heads_of(&keys, kv_heads, &own.rows),
                        heads_of(&values, kv_heads, &own.rows),
                    ),
                };
                self.sequences.iter().map(segment).collect()
            } else {
                vec![Segment {
                    tokens: 0..attention.queries.rows / attention.heads,
                    ahead,
                    keys: Keys::Rows(keys, values),
                }]
            };
        Ok(self.recorder.attention(&attention, &segments)?)
    }

    fn pages(&self, sequence: usize, cache: &CachePlace) -> Pages {
        let table = &self.exchange.tables[sequence][cache.group];
        let slabs =
            self.sequences[sequence].groups[cache.group].slabs.iter().map(|(buffer, pages)| {
                Matrix {
                    row_stride: self.state.groups[cache.group].page_bytes / 4,
                    ..Matrix::dense(
                        buffer,
                        cache.offset / 4,
                        *pages,
                        cache.heads * cache.head.page_bytes() / 4,
                    )
                }
            });
        Pages {
            table: Matrix::dense(self.buffers.inputs, table.start, 1, table.len()),
            slabs: slabs.collect(),
            precisions: [cache.head.keys, cache.head.values],
        }
    }

    fn recurrent(
        &self,
        sequence: &SequenceShape,
        recurrence: usize,
        [rows, columns]: [usize; 2],
    ) -> RecurrentState {
        let view =
            |buffer| Matrix::dense(buffer, self.state.recurrences[recurrence].start, rows, columns);
        // There is no buffer only if every state is empty, and then any will do.
        let next = sequence.next.as_ref().unwrap_or(self.buffers.arena);
        RecurrentState { current: sequence.current.as_ref().map(view), next: view(next) }
    }
}

/// The rows of some tokens, out of a matrix with a row for each head of each token.
fn heads_of(matrix: &Matrix, heads: usize, tokens: &Range<usize>) -> Matrix {
    matrix.slice_rows(tokens.start * heads..tokens.end * heads)
}
