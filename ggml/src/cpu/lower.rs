//! Lowering: turning each fused group of operations into a CPU step.

use std::iter;

use siskin_kernels::{Binary, Head, Precision};

use super::device::Cpu;
use super::steps::attention::{CausalAttention, KvPorts, QueryPorts, StoreKv, UncachedAttention};
use super::steps::branch::{Branch, Factor};
use super::steps::chain::Chain;
use super::steps::elementwise::Elementwise;
use super::steps::gather::{Concat, Gather, LookUp, Pick, Scatter, Table};
use super::steps::linear::{Linear, LinearInput};
use super::steps::map::Mapping;
use super::steps::matmul::Matmul;
use super::steps::recurrent::{CausalConv, Recurrence};
use super::steps::reduce::{ReduceColumns, ReduceRows, TopK};
use super::steps::rope::{Positions, Rope, RopeTable};
use super::steps::rows::{CumulativeSum, Normalise, Normaliser, Softmax};
use super::steps::sliding::{Slide, Slider};
use super::steps::{Output, Port, Step};
use super::weights::{ExpertStack, pack};
use crate::backend::StateLayout;
use crate::ir::fusion::{ChainOp, ChainStart, FusedChain, FusedGroup};
use crate::ir::{Accesses, Id, Op, Program, Scoring, Value, Write};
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

    pub fn lower(&mut self, group: &FusedGroup) -> Result<(Box<dyn Step>, Accesses)> {
        let fused = &group.parts[0];
        let step: Box<dyn Step> = match fused.start {
            ChainStart::Read(source) => Box::new(self.elementwise(fused, source)),
            ChainStart::Compute(id) if matches!(self.values[id].op, Op::Linear(_)) => {
                Box::new(self.linear(group, &self.values[id].inputs)?)
            }
            ChainStart::Compute(id) => self.step(fused, &self.values[id])?,
        };
        Ok((step, std::mem::take(&mut self.accesses)))
    }

    fn port(&mut self, value: Id, split: usize) -> Port {
        self.ports.push(PortSpec { value, split });
        Port(self.ports.len() - 1)
    }

    fn step(&mut self, fused: &FusedChain, value: &Value) -> Result<Box<dyn Step>> {
        let (inputs, last) = (&value.inputs, value.last_axis());
        Ok(match value.op {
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
                Box::new(LookUp {
                    table: Table::new(table)?,
                    indices: self.list(inputs[0]),
                    output,
                })
            }
            Op::Scatter => Box::new(Scatter {
                source: self.read(inputs[0], 1),
                indices: self.list(inputs[1]),
                rows: self.read(inputs[2], self.values[inputs[1]].shape.len()),
                output: self.output(fused, 1),
            }),
            Op::CumulativeSum => Box::new(CumulativeSum {
                source: self.rows(inputs[0]),
                output: self.output(fused, last),
            }),
            Op::Map(map) => {
                let split = self.even_split(inputs);
                let inputs = inputs.iter().map(|&input| self.read(input, split)).collect();
                Box::new(Mapping { map, inputs, output: self.output(fused, split) })
            }
            Op::Slide(ref sliding) => Box::new(Slide {
                slider: self.slider(value),
                output: self.output(fused, sliding.split),
            }),
            Op::Matmul { transposed } => Box::new(self.matmul(fused, value, transposed)),
            _ => self.sequence_step(fused, value),
        })
    }

    fn sequence_step(&mut self, fused: &FusedChain, value: &Value) -> Box<dyn Step> {
        let (inputs, values) = (&value.inputs, self.values);
        match value.op {
            Op::Positions => Box::new(Positions { output: self.output(fused, 0) }),
            Op::RopeAngles(ref angles) => {
                let output = self.output(fused, 1);
                Box::new(RopeTable {
                    angles: angles.clone(),
                    positions: self.list(inputs[0]),
                    output,
                })
            }
            Op::Rope(pairing) => Box::new(Rope {
                pairing,
                head_size: value.fixed_size(2),
                heads: self.read(inputs[0], 1),
                table: self.rows(inputs[1]),
                output: self.output_over(fused, 1, inputs[0]),
            }),
            Op::StoreKv { cache } => {
                Box::new(StoreKv { kv: self.kv_ports(inputs), cache: self.state.caches[cache] })
            }
            Op::Attention { cache, ref scoring } => Box::new(CausalAttention {
                queries: self.query_ports(fused, value, scoring),
                tokens: inputs.get(2).map(|&tokens| self.list(tokens)),
                cache: self.state.caches[cache],
            }),
            Op::Attend(ref scoring) => Box::new(UncachedAttention {
                queries: self.query_ports(fused, value, scoring),
                kv: self.kv_ports(&inputs[1..]),
                kv_heads: values[inputs[1]].fixed_size(1),
                head: Head::new(
                    value.fixed_size(2),
                    if scoring.may_round { Precision::Half } else { Precision::Single },
                ),
                by_sequence: inputs
                    .iter()
                    .all(|&id| Some(values[id].shape[0]) == self.program.token_axis),
            }),
            Op::CausalConv { recurrence } => Box::new(CausalConv {
                source: self.rows(inputs[0]),
                weights: self.rows(inputs[1]),
                state: self.state.recurrences[recurrence],
                output: self.output(fused, 1),
            }),
            Op::Recurrence { recurrence, rule } => Box::new(Recurrence {
                rule,
                inputs: std::array::from_fn(|index| self.rows(inputs[index])),
                key_heads: values[inputs[0]].fixed_size(1),
                state: self.state.recurrences[recurrence],
                output: self.write(fused, 2, None),
            }),
            _ => unreachable!("{} is lowered elsewhere, or is no step", value.origin.name),
        }
    }

    /// Treats as many trailing axes as columns as each of these values can walk with one stride.
    fn even_split(&self, values: &[Id]) -> usize {
        let suits = |&split: &usize| {
            values.iter().all(|&id| self.values[id].probe.stride_from(split).is_some())
        };
        let last = self.values[values[0]].last_axis();
        (0..last).find(suits).unwrap_or(last)
    }

    fn elementwise(&mut self, fused: &FusedChain, source: Id) -> Elementwise {
        let split = self.even_split(&Vec::from_iter(iter::once(source).chain(fused.operands())));
        Elementwise {
            source: self.read(source, split),
            output: self.output_over(fused, split, source),
        }
    }

    fn linear(&mut self, group: &FusedGroup, inputs: &[Id]) -> Result<Linear> {
        let last = self.values[inputs[0]].last_axis();
        let source = match group.prologue.as_ref().map(|it| (it, &self.values[it.members[0]])) {
            Some((fused, value @ Value { op: Op::Slide(_), .. })) => {
                LinearInput::Patches(self.slider(value), self.chain(&fused.ops, last))
            }
            Some((fused, _)) => {
                let (normaliser, chain) = self.normaliser(fused);
                LinearInput::Normalised(normaliser, chain)
            }
            None => LinearInput::Rows(self.rows(inputs[0])),
        };
        let chosen = inputs.get(1).map(|&chosen| self.list(chosen));
        let branches = group.parts.iter().map(|fused| {
            Ok(Branch {
                main: self.factor(fused, last)?,
                partner: fused.partner.as_ref().map(|own| self.factor(own, last)).transpose()?,
                output: self.write(fused, last, None),
            })
        });
        let branches = branches.collect::<Result<_>>()?;
        let usual = self.cpu.kernels.tier.products;
        let products = usual.unrotated().filter(|_| self.program.is_unrotated).unwrap_or(usual);
        Ok(Linear { source, chosen, branches, products })
    }

    fn factor(&mut self, fused: &FusedChain, split: usize) -> Result<Factor> {
        let Some(Value { op: Op::Linear(weights), .. }) = fused.computed(self.values) else {
            unreachable!("a product holds only products");
        };
        let transposed = weights.is_transposed.then(|| weights.tensor.transposed()).transpose()?;
        let tensor = transposed.as_ref().unwrap_or(&weights.tensor);
        let stack = ExpertStack::of(tensor).cloned();
        let weights = match &stack {
            Some(stack) => stack.layout.clone(),
            None => pack(self.cpu, tensor)?,
        };
        Ok(Factor { weights, stack, chain: self.chain(&fused.ops, split) })
    }

    /// A norm, and the chain after it. A leading multiplication moves into the norm, as its gain.
    fn normaliser(&mut self, fused: &FusedChain) -> (Normaliser, Chain) {
        let Some(value @ &Value { op: Op::Norm(norm), .. }) = fused.computed(self.values) else {
            unreachable!("it starts with a norm");
        };
        let last = value.last_axis();
        let (gain, rest) = match *fused.ops {
            [ChainOp::With(Binary::Mul, gain), ref rest @ ..]
                if self.values[gain].probe.is_dense_from(last) =>
            {
                (Some(self.rows(gain)), rest)
            }
            ref all => (None, all),
        };
        (Normaliser { norm, source: self.rows(value.inputs[0]), gain }, self.chain(rest, last))
    }

    fn slider(&mut self, value: &Value) -> Slider {
        let Op::Slide(sliding) = &value.op else { unreachable!("it is a sliding window") };
        Slider {
            source: self.read(value.inputs[0], sliding.split),
            weights: value.inputs.get(1).map(|&weights| self.rows(weights)),
            sliding: sliding.clone(),
        }
    }

    fn matmul(&mut self, fused: &FusedChain, value: &Value, transposed: bool) -> Matmul {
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

    fn query_ports(&mut self, fused: &FusedChain, value: &Value, scoring: &Scoring) -> QueryPorts {
        let (input, output) = (self.rows(value.inputs[0]), self.write(fused, 2, None));
        QueryPorts { input, heads: value.fixed_size(1), scoring: scoring.clone(), output }
    }

    fn kv_ports(&mut self, inputs: &[Id]) -> KvPorts {
        KvPorts { keys: self.rows(inputs[0]), values: self.rows(inputs[1]) }
    }

    fn chain(&mut self, ops: &[ChainOp<Id>], split: usize) -> Chain {
        let ops = ops.iter().map(|chain_op| match *chain_op {
            ChainOp::Unary(op) => ChainOp::Unary(op),
            ChainOp::Scalar(op, scalar) => ChainOp::Scalar(op, scalar),
            ChainOp::With(op, operand) => ChainOp::With(op, self.read(operand, split)),
            ChainOp::WithPartner(op) => ChainOp::WithPartner(op),
        });
        Chain(ops.collect())
    }

    fn output(&mut self, fused: &FusedChain, split: usize) -> Output {
        Output { chain: self.chain(&fused.ops, split), port: self.write(fused, split, None) }
    }

    /// An output that may overwrite `source`.
    fn output_over(&mut self, fused: &FusedChain, split: usize, source: Id) -> Output {
        Output {
            chain: self.chain(&fused.ops, split),
            port: self.write(fused, split, Some(source)),
        }
    }

    fn write(&mut self, fused: &FusedChain, split: usize, source: Option<Id>) -> Port {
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
