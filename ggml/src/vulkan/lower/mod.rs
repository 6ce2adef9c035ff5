//! Lowering: turning each fused group of operations into dispatches, for a pass of given sizes.

mod sequences;
mod views;

use std::sync::Arc;

use siskin_kernels_vulkan::{self as kernels, Branch, Buffer, Factor, Linear, Matrix, Recorder};

use super::exchange::{ALIGNMENT, Exchange, SequenceShape};
use super::resources::Resources;
use crate::backend::StateLayout;
use crate::ir::fusion::{ChainOp, ChainStart, FusedChain, FusedGroup};
use crate::ir::{ArenaLayout, Id, Op, Program, Reduction, SlidingMode, Value};
use crate::{Error, Result};

/// Why a step could not be lowered. The kernels' own errors stay apart, since the CPU can make up
/// for some of them.
pub(super) enum Failure {
    Kernel(kernels::Error),
    Other(Error),
}

type Lowered<T = ()> = std::result::Result<T, Failure>;

impl From<kernels::Error> for Failure {
    fn from(error: kernels::Error) -> Self {
        Self::Kernel(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Kernel(error) => error.into(),
            Failure::Other(error) => error,
        }
    }
}

/// The buffers that a plan's passes work in.
pub(super) struct Buffers<'a> {
    pub arena: &'a Arc<Buffer>,
    pub upload: &'a Arc<Buffer>,
    /// A copy of `upload` that the GPU reads faster, or else that itself.
    pub inputs: &'a Arc<Buffer>,
    pub download: &'a Arc<Buffer>,
}

pub(super) struct Lowering<'a> {
    pub recorder: Recorder,
    pub program: &'a Program,
    pub dims: &'a [usize],
    pub sequences: &'a [SequenceShape],
    pub state: &'a StateLayout,
    pub arena: &'a ArenaLayout,
    pub resources: &'a Resources,
    pub exchange: &'a Exchange,
    pub buffers: Buffers<'a>,
    /// Each step whose indices the host must check, and what they must be below.
    pub limits: Vec<(usize, usize)>,
    pub step: usize,
}

impl Lowering<'_> {
    /// Lowers a whole pass.
    pub fn pass(&mut self, groups: &[FusedGroup]) -> Result<()> {
        self.upload()?;
        for (step, group) in groups.iter().enumerate() {
            let blame = |failure| Error::from(failure).about(group.origin(self.program));
            self.group(step, group).map_err(blame)?;
        }
        for (&(_, id), place) in self.program.outputs.iter().zip(&self.exchange.outputs) {
            let source = self.rows(id)?;
            let copy =
                Matrix::dense(self.buffers.download, place.start, source.rows, source.columns);
            self.recorder.elementwise(&source, &[], &copy)?;
        }
        Ok(())
    }

    fn upload(&mut self) -> Lowered {
        let Buffers { upload, inputs, .. } = self.buffers;
        let all =
            |buffer| Matrix::dense(buffer, 0, self.exchange.upload_len / ALIGNMENT, ALIGNMENT);
        if upload.id() != inputs.id() {
            self.recorder.elementwise(&all(upload), &[], &all(inputs))?;
        }
        Ok(())
    }

    pub fn group(&mut self, step: usize, group: &FusedGroup) -> Lowered {
        self.step = step;
        self.recorder.begin_step(step);
        let fused = &group.parts[0];
        match fused.start {
            ChainStart::Read(source) => {
                let (source, chain, output) =
                    (self.rows(source)?, self.chain(fused)?, self.rows(fused.result())?);
                Ok(self.recorder.elementwise(&source, &chain, &output)?)
            }
            ChainStart::Compute(id) => match &self.program.values[id] {
                value @ Value { op: Op::Linear(_), .. } => self.linear(group, &value.inputs),
                value => self.operation(fused, id, value),
            },
        }
    }

    fn operation(&mut self, fused: &FusedChain, id: Id, value: &Value) -> Lowered {
        let (inputs, result, chain) = (&value.inputs, fused.result(), &self.chain(fused)?);
        match value.op {
            Op::Norm(_) => {
                let (source, output) = (self.rows(inputs[0])?, self.rows(result)?);
                self.recorder.norm(norm_of(value), &source, chain, &output)?;
            }
            Op::Softmax => {
                let (source, output) = (self.rows(inputs[0])?, self.rows(result)?);
                self.recorder.softmax(&source, chain, &output)?;
            }
            Op::Reduce { reduction, axis } => {
                let reduction = match reduction {
                    Reduction::Sum => kernels::Reduction::Sum,
                    Reduction::Mean => kernels::Reduction::Mean,
                    Reduction::Max => kernels::Reduction::Max,
                };
                let output = self.matrix(result, axis)?;
                if axis == value.shape.len() {
                    let source = self.rows(inputs[0])?;
                    self.recorder.reduce_rows(reduction, &source, &output)?;
                } else {
                    let source = self.matrix(inputs[0], axis + 1)?;
                    self.recorder.reduce_columns(reduction, &source, &output)?;
                }
            }
            Op::TopK => {
                let (source, output) = (self.rows(inputs[0])?, self.rows(result)?);
                let (count, len) = (output.columns, source.columns);
                if count > len {
                    return Err(Error::invalid_input(format!(
                        "cannot choose {count} of {len} values"
                    ))
                    .into());
                }
                self.recorder.top_k(&source, &output)?;
            }
            Op::Pick => {
                let (source, columns, output) =
                    (self.rows(inputs[0])?, self.rows(inputs[1])?, self.rows(result)?);
                self.indices(inputs[1], source.columns)?;
                self.recorder.pick(&source, &columns, &output)?;
            }
            Op::Concat { axis } => {
                let (output, mut first) = (self.matrix(result, axis)?, 0);
                for &part in inputs {
                    let part = self.matrix(part, axis)?;
                    self.recorder.elementwise(
                        &part,
                        &[],
                        &output.slice_columns(first..first + part.columns),
                    )?;
                    first += part.columns;
                }
            }
            Op::Gather => {
                let source = self.matrix(inputs[0], 1)?;
                let indices = self.indices(inputs[1], source.rows)?;
                let output = self.matrix(result, self.program.values[inputs[1]].shape.len())?;
                self.recorder.gather(&source, &indices, &output)?;
            }
            Op::LookUp(_) => {
                let table = &self.resources.weights[&id];
                let (indices, output) =
                    (self.indices(inputs[0], table.outputs)?, self.rows(result)?);
                self.recorder.look_up(table, &indices, chain, &output)?;
            }
            Op::Scatter => {
                let (source, output) = (self.matrix(inputs[0], 1)?, self.matrix(result, 1)?);
                let indices = self.indices(inputs[1], source.rows)?;
                let rows = self.matrix(inputs[2], self.program.values[inputs[1]].shape.len())?;
                self.recorder.scatter(&source, &indices, &rows, &output)?;
            }
            Op::CumulativeSum => {
                let (source, output) = (self.rows(inputs[0])?, self.rows(result)?);
                self.recorder.cumulative_sum(&source, &output)?;
            }
            Op::Map(map) => {
                let inputs = inputs.iter().map(|&id| self.rows(id)).collect::<Lowered<Vec<_>>>()?;
                let output = self.rows(result)?;
                self.recorder.map(map, &inputs, &output)?;
            }
            Op::Slide(ref sliding) => {
                let output = self.matrix(result, sliding.split)?;
                self.slide(id, chain, &output)?;
            }
            Op::Matmul { transposed } => {
                let sides = [self.batches(inputs[0], result)?, self.batches(inputs[1], result)?];
                let output = self.rows(result)?;
                self.recorder.matmul(sides.each_ref(), transposed, chain, &output)?;
            }
            _ => self.sequence_operation(id, value, chain, result)?,
        }
        Ok(())
    }

    fn linear(&mut self, group: &FusedGroup, inputs: &[Id]) -> Lowered {
        let mut branches = Vec::new();
        for fused in &group.parts {
            let partner = fused.partner.as_ref().map(|partner| self.factor(partner)).transpose()?;
            branches.push(Branch {
                main: self.factor(fused)?,
                partner,
                output: self.rows(fused.result())?,
            });
        }
        let factors =
            branches.iter().flat_map(|branch| branch.partner.iter().chain([&branch.main]));
        let experts = factors.map(|factor| factor.weights.matrices).min().unwrap_or(0);
        let chosen = inputs.get(1).map(|&chosen| self.indices(chosen, experts)).transpose()?;
        let (source, prologue) =
            match group.prologue.as_ref().map(|it| (it, &self.program.values[it.members[0]])) {
                Some((fused, Value { op: Op::Slide(_), .. })) => {
                    let Branch { main, output, .. } = &branches[0];
                    let (patches, chain) = (
                        self.recorder.scratch(output.rows, main.weights.columns),
                        self.chain(fused)?,
                    );
                    self.slide(fused.members[0], &chain, &patches)?;
                    (patches, None)
                }
                Some((fused, norm)) => {
                    (self.rows(norm.inputs[0])?, Some((norm_of(norm), self.chain(fused)?)))
                }
                None => (self.rows(inputs[0])?, None),
            };
        Ok(self.recorder.linear(&Linear { source, prologue, chosen, branches })?)
    }

    fn slide(&mut self, id: Id, chain: &[kernels::ChainOp], output: &Matrix) -> Lowered {
        let Value { op: Op::Slide(sliding), inputs, .. } = &self.program.values[id] else {
            unreachable!("it is a sliding window");
        };
        let axes = sliding.taps.each_ref();
        let count = axes.iter().map(|taps| taps.sources.len()).sum();
        let slide = kernels::Slide {
            mode: match sliding.mode {
                SlidingMode::Copy => kernels::SlidingMode::Copy,
                SlidingMode::Sum => kernels::SlidingMode::Sum,
                SlidingMode::Max => kernels::SlidingMode::Max,
                SlidingMode::Depthwise => kernels::SlidingMode::Depthwise,
            },
            source: self.matrix(inputs[0], sliding.split)?,
            lens: axes.map(|taps| taps.len),
            places: axes.map(|taps| taps.results()),
            counts: axes.map(|taps| taps.count),
            taps: Matrix::dense(&self.resources.constants, self.resources.starts[&id], count, 2),
            weights: inputs.get(1).map(|&weights| self.rows(weights)).transpose()?,
        };
        Ok(self.recorder.slide(&slide, chain, output)?)
    }

    fn factor(&mut self, fused: &FusedChain) -> Lowered<Factor> {
        Ok(Factor {
            weights: self.resources.weights[&fused.members[0]].clone(),
            chain: self.chain(fused)?,
        })
    }

    fn chain(&mut self, fused: &FusedChain) -> Lowered<Vec<kernels::ChainOp>> {
        let lower = |op: &ChainOp<Id>| {
            Ok(match *op {
                ChainOp::Unary(op) => kernels::ChainOp::Unary(op),
                ChainOp::Scalar(op, scalar) => kernels::ChainOp::Scalar(op, scalar),
                ChainOp::With(op, operand) => kernels::ChainOp::With(op, self.rows(operand)?),
                ChainOp::WithPartner(op) => kernels::ChainOp::WithPartner(op),
            })
        };
        fused.ops.iter().map(lower).collect()
    }

    /// A column of indices. The pass fails unless they are all below `limit`.
    fn indices(&mut self, id: Id, limit: usize) -> Lowered<Matrix> {
        let (indices, values) = (self.column(id)?, &self.program.values);
        let root = &values[values[id].root];
        let is_below = |rows: &Value| rows.shape[rows.last_axis()].resolve(self.dims) <= limit;
        let is_safe = matches!(root.op, Op::TopK) && is_below(&values[root.inputs[0]]);
        if !is_safe && !indices.is_empty() {
            let largest = Matrix::dense(
                self.buffers.download,
                self.exchange.largest_indices.start + self.step,
                1,
                1,
            );
            self.recorder.largest_index(&indices, &largest)?;
            self.limits.push((self.step, limit));
        }
        Ok(indices)
    }
}

fn norm_of(value: &Value) -> kernels::Norm {
    let Op::Norm(norm) = value.op else { unreachable!("it is a norm") };
    kernels::Norm { centred: norm.centred, epsilon: norm.epsilon }
}
