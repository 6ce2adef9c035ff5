//! The memory of a plan, and the matrices through which its steps see it.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::sync::Arc;

use super::aliasing::Accesses;
use super::arena::Arena;
use super::inputs::Inputs;
use super::lower::PortSpec;
use crate::Result;
use crate::graph::program::{Id, Op, Program};
use crate::memory::Memory;
use crate::steps::Matrix;

pub(super) struct Bindings {
    pub inputs: Inputs,
    arena: Arena,
    constants: HashMap<Id, Arc<Memory>>,
    ports: Vec<PortSpec>,
    /// One for each port, or none. Those of inputs are stale until the next `bind`.
    matrices: Vec<Matrix>,
    /// The sizes and the inputs' addresses that the matrices were made for.
    dims: Vec<usize>,
    addresses: Vec<usize>,
}

impl Bindings {
    pub fn new(
        program: &Program,
        inputs: Inputs,
        ports: Vec<PortSpec>,
        steps: Vec<Accesses>,
    ) -> Result<Self> {
        let mut constants = HashMap::new();
        for root in ports.iter().map(|port| program.values[port.value].root) {
            if let (Op::Constant(tensor), None) = (&program.values[root].op, constants.get(&root)) {
                constants.insert(root, tensor.plain()?);
            }
        }
        let (mut arena, dims) = (Arena::new(program, steps), vec![0; program.dims.len()]);
        arena.lay_out(program, &dims)?;
        Ok(Self {
            inputs,
            arena,
            constants,
            ports,
            matrices: Vec::new(),
            dims,
            addresses: Vec::new(),
        })
    }

    pub fn arena_bytes(&self) -> usize {
        self.arena.bytes()
    }

    /// The sizes of the last run.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// An output of the last run, which lies in the arena, and so has not moved since.
    pub fn output(&self, index: usize, outputs: usize) -> &[f32] {
        self.matrices[self.matrices.len() - outputs + index].row(0)
    }

    /// Makes room for a run with these sizes. If nothing has changed, there is nothing to do.
    pub fn bind(&mut self, program: &Program, dims: &[usize]) -> Result<&[Matrix]> {
        let is_current =
            self.dims == dims && self.inputs.addresses().eq(self.addresses.iter().copied());
        if is_current && self.matrices.len() == self.ports.len() {
            return Ok(&self.matrices);
        }
        self.matrices.clear();
        self.arena.reserve(program, dims)?;
        self.dims = dims.to_vec();
        self.addresses = self.inputs.addresses().collect();
        for port in &self.ports {
            let root = program.values[port.value].root;
            let (memory, offset) = match program.values[root].op {
                Op::Input => self.inputs.memory(program, root).map(|memory| (memory, 0)),
                Op::Constant(_) => Some((&*self.constants[&root], 0)),
                _ => self.arena.locate(root),
            }
            .expect("every value that a step touches has a home");
            let layout = program.layout(port.value, dims)?;
            // SAFETY: the matrices are lent out only by this call, which makes them afresh if any
            // memory has moved, and by `output`. Either borrow keeps that memory as it is.
            self.matrices.push(unsafe { Matrix::new(memory, offset, &layout, port.split) });
        }
        Ok(&self.matrices)
    }
}
