//! Checking operations and adding them to a program.

use std::collections::HashMap;
use std::ops::Index;

use crate::element::Kind;
use crate::ir::{Id, Op, Origin, Program, Value};
use crate::layout::{Layout, MAX_AXES, View};
use crate::shape::describe;
use crate::{Context, Error, ErrorKind, Result, Rope, Size, Tensor};

/// Returns a mistake in the graph, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::graph::builder::mistake(format!($($reason)*)));
        }
    };
}
pub(super) use require;

pub(super) fn mistake(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidGraph, reason)
}

pub(super) struct Builder {
    pub program: Program,
    /// The call that is being recorded.
    pub origin: Origin,
    /// A 2 for each `Dim`: see [`Value::probe`].
    pub probe_dims: Vec<usize>,
    pub positions: Option<Id>,
    /// The RoPE tables made so far: the positions, the RoPE and the table.
    pub angles: Vec<(Id, Rope, Id)>,
    /// The Hadamard matrices made so far.
    pub rotations: Vec<Tensor>,
    /// Views and copies are made once, so that the planner sees which operations share an input.
    views: HashMap<(Id, View, Vec<Size>), Id>,
    copies: HashMap<Id, Id>,
}

impl Index<Id> for Builder {
    type Output = Value;

    fn index(&self, id: Id) -> &Value {
        &self.program.values[id]
    }
}

impl Builder {
    pub fn new(origin: Origin) -> Self {
        Self {
            program: Program::default(),
            origin,
            probe_dims: Vec::new(),
            positions: None,
            angles: Vec::new(),
            rotations: Vec::new(),
            views: HashMap::new(),
            copies: HashMap::new(),
        }
    }

    /// Adds a value that has a buffer of its own.
    pub fn push(&mut self, op: Op, inputs: &[Id], shape: Vec<Size>, kind: Kind) -> Result<Id> {
        inputs.iter().try_for_each(|&input| self.expect_ordinary(input))?;
        let (root, probe) = (self.program.values.len(), self.probe(&shape)?);
        let (inputs, origin) = (inputs.to_vec(), self.origin);
        self.program.values.push(Value { op, inputs, shape, kind, root, probe, origin });
        Ok(root)
    }

    /// Adds floats in the shape of the first input.
    pub fn push_like(&mut self, op: Op, inputs: &[Id]) -> Result<Id> {
        self.push(op, inputs, self[inputs[0]].shape.clone(), Kind::F32)
    }

    pub fn constant(&mut self, tensor: &Tensor) -> Result<Id> {
        let shape = tensor.shape().iter().map(|&size| Size::Fixed(size)).collect();
        self.push(Op::Constant(tensor.clone()), &[], shape, Kind::F32)
    }

    /// One value in every place, which takes no room.
    pub fn full(&mut self, context: &Context, shape: Vec<Size>, value: f32) -> Result<Id> {
        let scalar = self.constant(&context.tensor([], &[value])?)?;
        self.view(scalar, View::Broadcast, shape)
    }

    /// Adds a view, of a copy if the strides allow no other.
    pub fn view(&mut self, id: Id, view: View, shape: Vec<Size>) -> Result<Id> {
        if !matches!(view, View::Permute(_)) {
            if shape == self[id].shape {
                return Ok(id);
            }
            self.expect_ordinary(id)?;
        }
        let key = (id, view.clone(), shape.clone());
        if let Some(&known) = self.views.get(&key) {
            return Ok(known);
        }
        let Some(probe) = self[id].probe.view(&view, self.probe(&shape)?) else {
            let copy = self.copy(id)?;
            return self.view(copy, view, shape);
        };
        let (Value { kind, root, .. }, origin) = (&self[id], self.origin);
        let (op, inputs) = (Op::View(view), vec![id]);
        let value = Value { op, inputs, shape, kind: *kind, root: *root, probe, origin };
        let id = self.program.values.len();
        self.program.values.push(value);
        self.views.insert(key, id);
        Ok(id)
    }

    pub fn copy(&mut self, id: Id) -> Result<Id> {
        if let Some(&known) = self.copies.get(&id) {
            return Ok(known);
        }
        let copy = self.push(Op::Copy, &[id], self[id].shape.clone(), self[id].kind)?;
        self.copies.insert(id, copy);
        Ok(copy)
    }

    /// The value itself if its axes from `first` on are dense, or else a copy.
    pub fn dense_from(&mut self, id: Id, first: usize) -> Result<Id> {
        if self[id].probe.is_dense_from(first) { Ok(id) } else { self.copy(id) }
    }

    /// Floats whose last axis is contiguous.
    pub fn float_rows(&mut self, id: Id) -> Result<Id> {
        self.expect(id, Kind::F32)?;
        require!(!self[id].shape.is_empty(), "it needs at least one axis");
        self.dense_from(id, self[id].last_axis())
    }

    /// Indices, as one contiguous list.
    pub fn indices(&mut self, id: Id) -> Result<Id> {
        self.expect(id, Kind::U32)?;
        self.dense_from(id, 0)
    }

    pub fn expect(&self, id: Id, kind: Kind) -> Result<()> {
        let found = self[id].kind;
        require!(found == kind, "it needs {} where it was given {}", kind.name(), found.name());
        Ok(())
    }

    /// Counts a negative axis from the end.
    pub fn axis(&self, id: Id, axis: isize) -> Result<usize> {
        let rank = self[id].shape.len();
        let index = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
        index
            .filter(|&index| index < rank)
            .ok_or_else(|| mistake(format!("there is no axis {axis}")))
    }

    pub fn describe(&self, shape: &[Size]) -> String {
        describe(shape, &self.program.dims)
    }

    /// Checks a shape, which may have come straight from the caller.
    pub fn probe(&self, shape: &[Size]) -> Result<Layout> {
        require!(shape.len() <= MAX_AXES, "a shape has at most {MAX_AXES} axes");
        let known = self.probe_dims.len();
        let is_foreign = |size: &Size| matches!(size, Size::Variable(dim) if dim.0 >= known);
        require!(!shape.iter().any(is_foreign), "a Dim belongs to another graph");
        Layout::dense(shape, &self.probe_dims).map_err(|error| error.about(self.describe(shape)))
    }

    fn expect_ordinary(&self, id: Id) -> Result<()> {
        if let Op::Constant(tensor) = &self[self[id].root].op {
            let reason =
                "a quantised tensor or a table feeds only matrix products and row look-ups";
            require!(tensor.is_ordinary(), "{reason}");
        }
        Ok(())
    }
}
