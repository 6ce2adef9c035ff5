//! Operator fusion and dead-code elimination: which operations run, and which of them run together
//! as one step.

use std::collections::HashMap;

use siskin_kernels::{Binary, Unary};

use super::SlidingMode;
use super::program::{Id, Op, Origin, Program, Value};

/// An operation, and the elementwise ones after it whose intermediate results nothing else reads.
#[derive(Clone)]
pub(crate) struct FusedChain {
    pub start: ChainStart,
    pub ops: Vec<ChainOp<Id>>,
    /// The second product that a [`ChainOp::WithPartner`] reads, such as the gate of a gated FFN.
    pub partner: Option<Box<FusedChain>>,
    /// The values that it computes, in order. Only the last reaches memory.
    pub members: Vec<Id>,
}

#[derive(Clone, Copy)]
pub(crate) enum ChainStart {
    /// The chain starts from a value in memory.
    Read(Id),
    /// The chain starts from a value as it is computed.
    Compute(Id),
}

/// One elementwise operation on a chain's running result. `T` names its other operand.
#[derive(Clone, Copy)]
pub(crate) enum ChainOp<T> {
    Unary(Unary),
    Scalar(Binary, f32),
    With(Binary, T),
    /// With a second product, which the step computes beside the first.
    WithPartner(Binary),
}

/// The operations that run as one step.
#[derive(Clone)]
pub(crate) struct FusedGroup {
    /// More than one only for products that read the same rows.
    pub parts: Vec<FusedChain>,
    /// The norm or the convolution's patches that make those rows, if nothing else reads them.
    pub prologue: Option<FusedChain>,
}

impl FusedGroup {
    /// The call that an error in this step is blamed on.
    pub fn origin(&self, program: &Program) -> Origin {
        program.values[self.parts[0].members[0]].origin
    }

    /// All the values that it computes.
    pub fn members(&self) -> impl Iterator<Item = Id> {
        let chains = self.parts.iter().flat_map(FusedChain::factors).chain(&self.prologue);
        chains.flat_map(|fused| fused.members.iter().copied())
    }

    /// The values that it takes from other steps, from inputs and from constants.
    pub fn reads(&self, program: &Program) -> Vec<Id> {
        let members: Vec<Id> = self.members().collect();
        let inputs = members.iter().flat_map(|&member| &program.values[member].inputs);
        let mut reads: Vec<_> = inputs.filter(|input| !members.contains(input)).copied().collect();
        reads.sort_unstable();
        reads.dedup();
        reads
    }
}

impl FusedChain {
    pub fn result(&self) -> Id {
        *self.members.last().expect("there is always a result")
    }

    /// Itself and its partner.
    pub fn factors(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.partner.as_deref())
    }

    /// The values in memory that its elementwise operations read.
    pub fn operands(&self) -> impl Iterator<Item = Id> {
        self.factors().flat_map(|fused| &fused.ops).filter_map(|chain_op| match chain_op {
            ChainOp::With(_, operand) => Some(*operand),
            _ => None,
        })
    }

    pub fn computed<'a>(&self, values: &'a [Value]) -> Option<&'a Value> {
        match self.start {
            ChainStart::Compute(id) => Some(&values[id]),
            ChainStart::Read(_) => None,
        }
    }

    /// The inputs of its first operation, if that is a product with constant weights.
    fn product_inputs<'a>(&self, values: &'a [Value]) -> Option<&'a [Id]> {
        self.computed(values)
            .filter(|value| matches!(value.op, Op::Linear(_)))
            .map(|value| &*value.inputs)
    }
}

/// How often each value is read, by outputs, by states, and by the values that lead to those.
pub(crate) fn count_readers(program: &Program) -> Vec<usize> {
    let mut readers = vec![0; program.values.len()];
    program.outputs.iter().for_each(|&(_, id)| readers[id] += 1);
    for (id, value) in program.values.iter().enumerate().rev() {
        if readers[id] == 0 && value.op.writes_state() {
            readers[id] = 1;
        }
        if readers[id] > 0 {
            value.inputs.iter().for_each(|&input| readers[input] += 1);
        }
    }
    readers
}

/// The steps, in the order in which they run.
pub(crate) fn groups(values: &[Value], readers: &[usize]) -> Vec<FusedGroup> {
    let fuser = Fuser { values, readers };
    let mut is_done = vec![false; values.len()];
    let mut chains = Vec::new();
    for (id, value) in values.iter().enumerate().rev() {
        let is_computed = !matches!(value.op, Op::Input | Op::Constant(_) | Op::View(_));
        if is_computed && readers[id] > 0 && !is_done[id] {
            let fused = fuser.with_partner(fuser.chain_to(id));
            fused
                .factors()
                .flat_map(|fused| &fused.members)
                .for_each(|&member| is_done[member] = true);
            chains.push(fused);
        }
    }
    fuser.fuse_prologues(fuser.group_siblings(chains.into_iter().rev()))
}

struct Fuser<'a> {
    values: &'a [Value],
    readers: &'a [usize],
}

impl Fuser<'_> {
    /// Whether it can be fused into the operation that reads it, which must be the only one.
    fn can_absorb(&self, id: Id) -> bool {
        use Op::{Binary, CausalConv, Copy, Linear, LookUp, Matmul, Norm, Scalar, Softmax, Unary};
        let op = &self.values[id].op;
        let is_elementwise = matches!(op, Unary(_) | Scalar(..) | Binary(_) | Copy);
        let takes_chain = matches!(
            op,
            Linear(_) | Matmul { .. } | Norm(_) | Softmax | LookUp(_) | CausalConv { .. }
        );
        self.readers[id] == 1 && (is_elementwise || takes_chain || self.sliding_mode(id).is_some())
    }

    /// The mode of a sliding window that makes one row at each place.
    fn sliding_mode(&self, id: Id) -> Option<SlidingMode> {
        let value = &self.values[id];
        let Op::Slide(sliding) = &value.op else { return None };
        (sliding.split + 1 == value.shape.len()).then_some(sliding.mode)
    }

    /// The longest chain that ends in this value, found by walking back through fusable inputs.
    fn chain_to(&self, mut id: Id) -> FusedChain {
        let (mut ops, mut members) = (Vec::new(), Vec::new());
        let start = loop {
            members.push(id);
            let inputs = &self.values[id].inputs;
            let (chain_op, source) = match self.values[id].op {
                Op::Unary(op) => (ChainOp::Unary(op), inputs[0]),
                Op::Scalar(op, scalar) => (ChainOp::Scalar(op, scalar), inputs[0]),
                Op::Binary(op) if self.priority(inputs[1]) > self.priority(inputs[0]) => {
                    (ChainOp::With(reversed(op), inputs[0]), inputs[1])
                }
                Op::Binary(op) => (ChainOp::With(op, inputs[1]), inputs[0]),
                Op::Copy => break ChainStart::Read(inputs[0]),
                _ => break ChainStart::Compute(id),
            };
            ops.push(chain_op);
            if !self.can_absorb(source) {
                break ChainStart::Read(source);
            }
            id = source;
        };
        ops.reverse();
        members.reverse();
        FusedChain { start, ops, partner: None, members }
    }

    /// Ranks the operands of a binary operation: the chain continues through the higher one. If
    /// both can be fused, the later wins, so that no value waits in memory while the other is
    /// computed.
    fn priority(&self, id: Id) -> (Option<Id>, bool) {
        (self.can_absorb(id).then_some(id), self.values[id].probe.is_dense_from(0))
    }

    /// Fuses an operand that is a product of the same input rows.
    fn with_partner(&self, mut fused: FusedChain) -> FusedChain {
        let Some(inputs) = fused.product_inputs(self.values) else { return fused };
        for chain_op in &mut fused.ops {
            if let ChainOp::With(op, operand) = *chain_op
                && self.can_absorb(operand)
                && let partner = self.chain_to(operand)
                && partner.product_inputs(self.values) == Some(inputs)
            {
                *chain_op = ChainOp::WithPartner(op);
                fused.partner = Some(Box::new(partner));
                break;
            }
        }
        fused
    }

    /// Groups products that read the same input rows, such as Q, K and V. One joins the latest such
    /// group if its other operands have been computed by then.
    fn group_siblings(&self, chains: impl Iterator<Item = FusedChain>) -> Vec<FusedGroup> {
        let mut groups: Vec<FusedGroup> = Vec::new();
        let mut made_by = vec![None; self.values.len()];
        let mut products = HashMap::new();
        for fused in chains {
            let inputs = fused.product_inputs(self.values);
            let is_ready = |&index: &usize| {
                fused.operands().all(|operand| made_by[self.values[operand].root] < Some(index))
            };
            let sibling = inputs.and_then(|inputs| products.get(inputs).copied()).filter(is_ready);
            let index = sibling.unwrap_or_else(|| {
                groups.push(FusedGroup { parts: Vec::new(), prologue: None });
                groups.len() - 1
            });
            products.extend(inputs.map(|inputs| (inputs, index)));
            made_by[fused.result()] = Some(index);
            groups[index].parts.push(fused);
        }
        groups
    }

    /// Moves each norm, and each set of patches, into the product that is its only reader.
    fn fuse_prologues(&self, mut groups: Vec<FusedGroup>) -> Vec<FusedGroup> {
        let mut prologues = HashMap::new();
        for index in 0..groups.len() {
            let first = &groups[index].parts[0];
            if let ChainStart::Compute(id) = first.start
                && (matches!(self.values[id].op, Op::Norm(_))
                    || self.sliding_mode(id) == Some(SlidingMode::Copy))
            {
                prologues.insert(first.result(), index);
            } else if let Some(&[rows, ..]) = first.product_inputs(self.values)
                && let Some(&prologue) = prologues.get(&rows)
                && self.readers[rows]
                    == groups[index].parts.iter().flat_map(FusedChain::factors).count()
            {
                groups[index].prologue = groups[prologue].parts.pop();
            }
        }
        groups.retain(|group| !group.parts.is_empty());
        groups
    }
}

/// The operation that gives the same result with its sides swapped.
fn reversed(op: Binary) -> Binary {
    match op {
        Binary::Sub => Binary::SubFrom,
        Binary::SubFrom => Binary::Sub,
        Binary::Div => Binary::DivInto,
        Binary::DivInto => Binary::Div,
        Binary::Add | Binary::Mul | Binary::Min | Binary::Max => op,
    }
}
