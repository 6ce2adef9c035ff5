//! Deciding which operations run, and which of them run together as one step.

use std::collections::HashMap;

use siskin_kernels::{Binary, Unary};

use super::program::{Id, Op, Origin, Program, Value};

/// An operation, and the elementwise ones that follow it and that nothing else looks into.
pub(crate) struct Fused {
    pub head: Head,
    pub stages: Vec<Stage<Id>>,
    /// The product that a [`Stage::WithPartner`] takes in.
    pub partner: Option<Box<Fused>>,
    /// The values that it computes, in order. Only the last reaches memory.
    pub members: Vec<Id>,
}

#[derive(Clone, Copy)]
pub(crate) enum Head {
    /// The chain starts from a value in memory.
    Read(Id),
    /// The chain starts from a value as it is computed.
    Compute(Id),
}

/// One operation on the values so far. `T` names another value.
#[derive(Clone, Copy)]
pub(crate) enum Stage<T> {
    Unary(Unary),
    Scalar(Binary, f32),
    With(Binary, T),
    /// With a second product, which the step computes beside the first.
    WithPartner(Binary),
}

/// What one step does.
pub(crate) struct Group {
    /// More than one only for products that read the same rows.
    pub parts: Vec<Fused>,
    /// The norm that makes those rows, if nothing else reads it.
    pub prologue: Option<Fused>,
}

impl Group {
    /// The call that an error in this step is blamed on.
    pub fn origin(&self, program: &Program) -> Origin {
        program.values[self.parts[0].members[0]].origin
    }
}

impl Fused {
    pub fn result(&self) -> Id {
        *self.members.last().expect("there is always a result")
    }

    /// Itself and its partner.
    pub fn factors(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.partner.as_deref())
    }

    /// The values in memory that its stages read.
    pub fn operands(&self) -> impl Iterator<Item = Id> {
        self.factors().flat_map(|fused| &fused.stages).filter_map(|stage| match stage {
            Stage::With(_, operand) => Some(*operand),
            _ => None,
        })
    }

    pub fn computed<'a>(&self, values: &'a [Value]) -> Option<&'a Value> {
        match self.head {
            Head::Compute(id) => Some(&values[id]),
            Head::Read(_) => None,
        }
    }

    /// The inputs of its head, if that is a product with packed weights.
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
pub(crate) fn groups(values: &[Value], readers: &[usize]) -> Vec<Group> {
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
    fuser.take_in_norms(fuser.gather_siblings(chains.into_iter().rev()))
}

struct Fuser<'a> {
    values: &'a [Value],
    readers: &'a [usize],
}

impl Fuser<'_> {
    /// Whether its only reader can compute it on the way.
    fn can_absorb(&self, id: Id) -> bool {
        use Op::{Binary, Convolve, Copy, Linear, LookUp, Matmul, Norm, Scalar, Softmax, Unary};
        let op = &self.values[id].op;
        let is_elementwise = matches!(op, Unary(_) | Scalar(..) | Binary(_) | Copy);
        let takes_chain = matches!(
            op,
            Linear(_) | Matmul { .. } | Norm(_) | Softmax | LookUp(_) | Convolve { .. }
        );
        self.readers[id] == 1 && (is_elementwise || takes_chain)
    }

    /// Walks back from a value for as long as the values on the way need not reach memory.
    fn chain_to(&self, mut id: Id) -> Fused {
        let (mut stages, mut members) = (Vec::new(), Vec::new());
        let head = loop {
            members.push(id);
            let inputs = &self.values[id].inputs;
            let (stage, source) = match self.values[id].op {
                Op::Unary(op) => (Stage::Unary(op), inputs[0]),
                Op::Scalar(op, scalar) => (Stage::Scalar(op, scalar), inputs[0]),
                Op::Binary(op) if self.merit(inputs[1]) > self.merit(inputs[0]) => {
                    (Stage::With(reversed(op), inputs[0]), inputs[1])
                }
                Op::Binary(op) => (Stage::With(op, inputs[1]), inputs[0]),
                Op::Copy => break Head::Read(inputs[0]),
                _ => break Head::Compute(id),
            };
            stages.push(stage);
            if !self.can_absorb(source) {
                break Head::Read(source);
            }
            id = source;
        };
        stages.reverse();
        members.reverse();
        Fused { head, stages, partner: None, members }
    }

    /// Ranks the sides of a binary operation as the way to go on. Of two that could be absorbed,
    /// the later spares keeping a value in memory while the other is computed.
    fn merit(&self, id: Id) -> (Option<Id>, bool) {
        (self.can_absorb(id).then_some(id), self.values[id].probe.is_dense_from(0))
    }

    /// Takes in an operand that is a product of the same rows.
    fn with_partner(&self, mut fused: Fused) -> Fused {
        let Some(inputs) = fused.product_inputs(self.values) else { return fused };
        for stage in &mut fused.stages {
            if let Stage::With(op, operand) = *stage
                && self.can_absorb(operand)
                && let partner = self.chain_to(operand)
                && partner.product_inputs(self.values) == Some(inputs)
            {
                *stage = Stage::WithPartner(op);
                fused.partner = Some(Box::new(partner));
                break;
            }
        }
        fused
    }

    /// Moves each product up to the last one of the same rows, if its operands are ready by then.
    fn gather_siblings(&self, chains: impl Iterator<Item = Fused>) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        let mut made_by = vec![None; self.values.len()];
        let mut products = HashMap::new();
        for fused in chains {
            let inputs = fused.product_inputs(self.values);
            let is_ready = |&index: &usize| {
                fused.operands().all(|operand| made_by[self.values[operand].root] < Some(index))
            };
            let sibling = inputs.and_then(|inputs| products.get(inputs).copied()).filter(is_ready);
            let index = sibling.unwrap_or_else(|| {
                groups.push(Group { parts: Vec::new(), prologue: None });
                groups.len() - 1
            });
            products.extend(inputs.map(|inputs| (inputs, index)));
            made_by[fused.result()] = Some(index);
            groups[index].parts.push(fused);
        }
        groups
    }

    /// Moves each norm into the product that is its only reader.
    fn take_in_norms(&self, mut groups: Vec<Group>) -> Vec<Group> {
        let mut norms = HashMap::new();
        for index in 0..groups.len() {
            let first = &groups[index].parts[0];
            if first.computed(self.values).is_some_and(|value| matches!(value.op, Op::Norm(_))) {
                norms.insert(first.result(), index);
            } else if let Some(&[rows, ..]) = first.product_inputs(self.values)
                && let Some(&norm) = norms.get(&rows)
                && self.readers[rows] == groups[index].parts.iter().flat_map(Fused::factors).count()
            {
                groups[index].prologue = groups[norm].parts.pop();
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
