//! Turning groups of operations into steps.

use std::iter;

use siskin_kernels::{Binary, Head as KeyHead, Precision};

use super::device::Cpu;
use super::state::StateLayout;
use super::steps::attention::{Causal, KeysAndValues, Questions, Store, Unmasked};
use super::steps::branch::{Branch, Factor};
use super::steps::chain::Chain;
use super::steps::elementwise::Sweep;
use super::steps::gather::{Concat, Gather, LookUp, Pick, Table, ToFloat};
use super::steps::matmul::Matmul;
use super::steps::product::{Product, Source};
use super::steps::recurrent::{Convolve, DeltaRule};
use super::steps::reduce::{ReduceColumns, ReduceRows, TopK};
use super::steps::rope::{Positions, Rotate, Tabulate};
use super::steps::rows::{Normalise, Normaliser, Softmax};
use super::steps::{Output, Port, Step};
use super::weights::pack;
use crate::ir::fusion::{Fused, Group, Head, Stage};
use crate::ir::{Accesses, Id, Op, Program, Value, Write};
use crate::{Result, Size};

/// What a [`Port`] stands for: a value, whose axes from `split` on are columns.
pub(super) struct PortSpec {
    pub value: Id,
    pub split: usize,
}

pub(super) struct Lowering<'a> {
    cpu: &'a Cpu,
    program: &'a Program,
    values: &'a [Value],
    state: &'a StateLayout,
    pub ports: Vec<PortSpec>,
    accesses: Accesses,
}

impl<'a> Lowering<'a> {
    pub fn new(cpu: &'a Cpu, program: &'a Program, state: &'a StateLayout) -> Self {
        Self {
            cpu,
            program,
            values: &program.values,
            state,
            ports: Vec::new(),
            accesses: Accesses::default(),
        }
    }

    pub fn lower(&mut self, group: &Group) -> Result<(Box<dyn Step>, Accesses)> {
        let fused = &group.parts[0];
        let step: Box<dyn Step> = match fused.head {
            Head::Read(source) => Box::new(self.sweep(fused, source)),
            Head::Compute(id) if matches!(self.values[id].op, Op::Linear(_)) => {
                Box::new(self.product(group, &self.values[id].inputs)?)
            }
            Head::Compute(id) => self.step(fused, &self.values[id]),
        };
        Ok((step, std::mem::take(&mut self.accesses)))
    }

    fn port(&mut self, value: Id, split: usize) -> Port {
        self.ports.push(PortSpec { value, split });
        Port(self.ports.len() - 1)
    }

    fn step(&mut self, fused: &Fused, value: &Value) -> Box<dyn Step> {
        let (inputs, last) = (&value.inputs, value.last_axis());
        match value.op {
            Op::Norm(_) => {
                let (normaliser, chain) = self.normaliser(fused);
                let port = self.write(fused, last, Some(inputs[0]));
                Box::new(Normalise { normaliser, output: Output { chain, port } })
            }
            Op::Softmax => {
                let output = self.output_over(fused, last, inputs[0]);
                Box::new(Softmax { source: self.rows(inputs[0]), output })
            }
            Op::Reduce { reduction, axis } if axis == value.shape.len() => Box::new(ReduceRows {
                reduction,
                source: self.rows(inputs[0]),
                output: self.output(fused, axis),
            }),
            Op::Reduce { reduction, axis } => {
                let source = self.read(inputs[0], axis + 1);
                Box::new(ReduceColumns { reduction, source, output: self.output(fused, axis) })
            }
            Op::TopK => {
                Box::new(TopK { source: self.rows(inputs[0]), output: self.output(fused, last) })
            }
            Op::Pick => {
                let (source, columns) = (self.rows(inputs[0]), self.rows(inputs[1]));
                Box::new(Pick { source, columns, output: self.output(fused, last) })
            }
            Op::Concat { axis } => {
                let parts = inputs.iter().map(|&part| self.read(part, axis)).collect();
                Box::new(Concat { parts, output: self.output(fused, axis) })
            }
            Op::Gather => {
                let output = self.output(fused, self.values[inputs[1]].shape.len());
                Box::new(Gather {
                    source: self.read(inputs[0], 1),
                    indices: self.list(inputs[1]),
                    output,
                })
            }
            Op::LookUp(ref table) => {
                let output = self.output(fused, last);
                Box::new(LookUp { table: Table::new(table), indices: self.list(inputs[0]), output })
            }
            Op::ToFloat => {
                Box::new(ToFloat { source: self.list(inputs[0]), output: self.output(fused, 0) })
            }
            Op::Matmul { transposed } => Box::new(self.matmul(fused, value, transposed)),
            _ => self.sequence_step(fused, value),
        }
    }

    fn sequence_step(&mut self, fused: &Fused, value: &Value) -> Box<dyn Step> {
        let (inputs, values) = (&value.inputs, self.values);
        match value.op {
            Op::Positions => Box::new(Positions { output: self.output(fused, 0) }),
            Op::Angles(ref angles) => {
                let output = self.output(fused, 1);
                Box::new(Tabulate {
                    angles: angles.clone(),
                    positions: self.list(inputs[0]),
                    output,
                })
            }
            Op::Rotate(pairing) => Box::new(Rotate {
                pairing,
                head_size: fixed(value, 2),
                heads: self.read(inputs[0], 1),
                table: self.rows(inputs[1]),
                output: self.output_over(fused, 1, inputs[0]),
            }),
            Op::Store { cache } => Box::new(Store {
                given: self.keys_and_values(inputs),
                cache: self.state.caches[cache],
            }),
            Op::Attention { cache, scale } => Box::new(Causal {
                questions: self.questions(fused, value, scale),
                tokens: inputs.get(2).map(|&tokens| self.list(tokens)),
                cache: self.state.caches[cache],
            }),
            Op::Attend { scale } => Box::new(Unmasked {
                questions: self.questions(fused, value, scale),
                given: self.keys_and_values(&inputs[1..]),
                key_heads: fixed(&values[inputs[1]], 1),
                head: KeyHead { size: fixed(value, 2), precision: Precision::Single },
                by_sequence: inputs
                    .iter()
                    .all(|&id| Some(values[id].shape[0]) == self.program.token_axis),
            }),
            Op::Convolve { recurrence } => Box::new(Convolve {
                source: self.rows(inputs[0]),
                weights: self.rows(inputs[1]),
                state: self.state.recurrences[recurrence],
                output: self.output(fused, 1),
            }),
            Op::DeltaRule { recurrence } => Box::new(DeltaRule {
                inputs: std::array::from_fn(|index| self.rows(inputs[index])),
                key_heads: fixed(&values[inputs[0]], 1),
                state: self.state.recurrences[recurrence],
                output: self.write(fused, 2, None),
            }),
            _ => unreachable!("{} is lowered elsewhere, or is no step", value.origin.name),
        }
    }

    /// Takes as many axes for columns as every operand can walk with one stride.
    fn sweep(&mut self, fused: &Fused, source: Id) -> Sweep {
        let suits = |&split: &usize| {
            fused
                .operands()
                .chain([source])
                .all(|id| self.values[id].probe.stride_from(split).is_some())
        };
        let last = self.values[source].last_axis();
        let split = (0..last).find(suits).unwrap_or(last);
        Sweep { source: self.read(source, split), output: self.output_over(fused, split, source) }
    }

    fn product(&mut self, group: &Group, inputs: &[Id]) -> Result<Product> {
        let source = match group.prologue.as_ref().map(|norm| self.normaliser(norm)) {
            Some((normaliser, chain)) => Source::Normalised(normaliser, chain),
            None => Source::Rows(self.rows(inputs[0])),
        };
        let chosen = inputs.get(1).map(|&chosen| self.list(chosen));
        let last = self.values[inputs[0]].last_axis();
        let branches = group.parts.iter().map(|fused| {
            Ok(Branch {
                main: self.factor(fused, last)?,
                partner: fused.partner.as_ref().map(|own| self.factor(own, last)).transpose()?,
                output: self.write(fused, last, None),
            })
        });
        Ok(Product { source, chosen, branches: branches.collect::<Result<_>>()? })
    }

    fn factor(&mut self, fused: &Fused, split: usize) -> Result<Factor> {
        let Some(Value { op: Op::Linear(weights), .. }) = fused.computed(self.values) else {
            unreachable!("a product holds only products");
        };
        let transposed = weights.is_transposed.then(|| weights.tensor.transposed()).transpose()?;
        let weights = pack(self.cpu, transposed.as_ref().unwrap_or(&weights.tensor))?;
        Ok(Factor { weights, chain: self.chain(&fused.stages, split) })
    }

    /// A norm, which takes its gain out of the chain that follows it.
    fn normaliser(&mut self, fused: &Fused) -> (Normaliser, Chain) {
        let Some(value @ &Value { op: Op::Norm(norm), .. }) = fused.computed(self.values) else {
            unreachable!("it starts with a norm");
        };
        let last = value.last_axis();
        let (gain, rest) = match *fused.stages {
            [Stage::With(Binary::Mul, gain), ref rest @ ..]
                if self.values[gain].probe.is_dense_from(last) =>
            {
                (Some(self.rows(gain)), rest)
            }
            ref all => (None, all),
        };
        (Normaliser { norm, source: self.rows(value.inputs[0]), gain }, self.chain(rest, last))
    }

    fn matmul(&mut self, fused: &Fused, value: &Value, transposed: bool) -> Matmul {
        let (values, inputs, last) = (self.values, &value.inputs, value.last_axis());
        let batch = |id: Id| {
            values[id].shape.iter().copied().rev().skip(2).chain(iter::repeat(Size::Fixed(1)))
        };
        Matmul {
            left: self.rows(inputs[0]),
            right: self.rows(inputs[1]),
            transposed,
            batches: batch(inputs[0])
                .zip(batch(inputs[1]))
                .take(last - 1)
                .map(Into::into)
                .collect(),
            rows: value.shape[last - 1],
            output: self.output(fused, last),
        }
    }

    fn questions(&mut self, fused: &Fused, value: &Value, scale: f32) -> Questions {
        let (queries, output) = (self.rows(value.inputs[0]), self.write(fused, 2, None));
        Questions { queries, heads: fixed(value, 1), scale, output }
    }

    fn keys_and_values(&mut self, inputs: &[Id]) -> KeysAndValues {
        KeysAndValues { keys: self.rows(inputs[0]), values: self.rows(inputs[1]) }
    }

    fn chain(&mut self, stages: &[Stage<Id>], split: usize) -> Chain {
        let stages = stages.iter().map(|stage| match *stage {
            Stage::Unary(op) => Stage::Unary(op),
            Stage::Scalar(op, scalar) => Stage::Scalar(op, scalar),
            Stage::With(op, operand) => Stage::With(op, self.read(operand, split)),
            Stage::WithPartner(op) => Stage::WithPartner(op),
        });
        Chain(stages.collect())
    }

    fn output(&mut self, fused: &Fused, split: usize) -> Output {
        Output { chain: self.chain(&fused.stages, split), port: self.write(fused, split, None) }
    }

    /// An output that may overwrite `source`.
    fn output_over(&mut self, fused: &Fused, split: usize, source: Id) -> Output {
        Output {
            chain: self.chain(&fused.stages, split),
            port: self.write(fused, split, Some(source)),
        }
    }

    fn write(&mut self, fused: &Fused, split: usize, source: Option<Id>) -> Port {
        let may_replace = source.into_iter().chain(fused.operands()).collect();
        self.accesses.writes.push(Write { value: fused.result(), may_replace });
        self.port(fused.result(), split)
    }

    fn read(&mut self, value: Id, split: usize) -> Port {
        self.accesses.reads.push(value);
        self.port(value, split)
    }

    /// Reads a value with its last axis as columns.
    fn rows(&mut self, value: Id) -> Port {
        self.read(value, self.values[value].last_axis())
    }

    /// Reads a value as one row.
    fn list(&mut self, value: Id) -> Port {
        self.read(value, 0)
    }
}

fn fixed(value: &Value, axis: usize) -> usize {
    value.shape[axis].fixed().expect("the graph checked that heads are fixed")
}
