//! The arena of a plan, and the matrices through which its steps see the arena, inputs and
//! constants.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::sync::Arc;

use super::lower::PortSpec;
use super::steps::Matrix;
use crate::Result;
use crate::ir::{Accesses, ArenaLayout, Id, Op, Program};
use crate::memory::Memory;

pub(super) struct Bindings {
    layout: ArenaLayout,
    arena: Memory,
    constants: HashMap<Id, Arc<Memory>>,
    /// Those of the steps, and then those of the program's outputs.
    ports: Vec<PortSpec>,
    first_output: usize,
    /// One for each port, or none. Those of inputs are stale until the next `bind`.
    matrices: Vec<Matrix>,
    /// The sizes and the inputs' addresses that the matrices were made for.
    dims: Vec<usize>,
    addresses: Vec<usize>,
}

impl Bindings {
    pub fn new(program: &Program, mut ports: Vec<PortSpec>, steps: Vec<Accesses>) -> Result<Self> {
        let first_output = ports.len();
        ports.extend(program.outputs.iter().map(|&(_, value)| PortSpec { value, split: 0 }));
        let mut constants = HashMap::new();
        for root in ports.iter().map(|port| program.values[port.value].root) {
            if let (Op::Constant(tensor), None) = (&program.values[root].op, constants.get(&root)) {
                constants.insert(root, tensor.plain()?);
            }
        }
        let (mut layout, dims) = (ArenaLayout::new(program, steps), vec![0; program.dims.len()]);
        layout.lay_out(program, &dims)?;
        let (arena, matrices, addresses) = Default::default();
        Ok(Self { layout, arena, constants, ports, first_output, matrices, dims, addresses })
    }

    pub fn arena_bytes(&self) -> usize {
        self.layout.bytes()
    }

    /// Frees the arena, and says how large it was.
    pub fn release(&mut self) -> usize {
        self.matrices.clear();
        self.layout.reset();
        std::mem::take(&mut self.arena).len()
    }

    /// An output of the last run, which lies in the arena, and so has not moved since.
    pub fn output(&self, index: usize) -> &[f32] {
        self.matrices[self.first_output + index].row(0)
    }

    /// Makes room for a run with these sizes. If nothing has changed, there is nothing to do.
    pub fn bind<'a>(
        &'a mut self,
        program: &Program,
        dims: &[usize],
        inputs: &'a [Memory],
    ) -> Result<&'a [Matrix]> {
        let addresses = || inputs.iter().flat_map(|input| [input.start().addr(), input.len()]);
        let is_current = self.dims == dims && addresses().eq(self.addresses.iter().copied());
        if is_current && self.matrices.len() == self.ports.len() {
            return Ok(&self.matrices);
        }
        self.matrices.clear();
        self.reserve(program, dims).inspect_err(|_| self.layout.reset())?;
        self.dims = dims.to_vec();
        self.addresses = addresses().collect();
        for port in &self.ports {
            let root = program.values[port.value].root;
            let (memory, offset) = match program.values[root].op {
                Op::Input => {
                    let index = program.inputs.iter().position(|input| input.1 == root);
                    index.map(|index| (&inputs[index], 0))
                }
                Op::Constant(_) => Some((&*self.constants[&root], 0)),
                _ => self.layout.offset(root).map(|offset| (&self.arena, offset)),
            }
            .expect("every value that a step touches has memory");
            let layout = program.layout(port.value, dims)?;
            // SAFETY: the matrices are lent out only by this call, which makes them afresh if any
            // memory has moved, and by `output`. Either borrow keeps that memory as it is.
            self.matrices.push(unsafe { Matrix::new(memory, offset, &layout, port.split) });
        }
        Ok(&self.matrices)
    }

    fn reserve(&mut self, program: &Program, dims: &[usize]) -> Result<()> {
        self.layout.lay_out(program, dims)?;
        self.arena.reserve(self.layout.bytes())
    }
}
