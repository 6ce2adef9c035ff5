//! A plan's inputs, and the sizes that they give its `Dim`s.

use crate::element::Kind;
use crate::ir::{Id, Program, Value};
use crate::memory::{Memory, product};
use crate::shape::describe;
use crate::{Error, Result, Size};

struct Input {
    /// The number of elements, once it has been set.
    len: Option<usize>,
    is_needed: bool,
}

pub(super) struct Inputs {
    /// In the order of [`Program::inputs`].
    inputs: Vec<Input>,
    /// The values of each input, in the same order.
    pub values: Vec<Memory>,
    /// The sizes that the caller has given outright.
    given: Vec<Option<usize>>,
    /// Whether anything that runs has each `Dim` in its shape.
    is_needed: Vec<bool>,
}

impl Inputs {
    pub fn new(program: &Program, readers: &[usize]) -> Self {
        let inputs =
            program.inputs.iter().map(|&(_, id)| Input { is_needed: readers[id] > 0, len: None });
        let mut is_needed = vec![false; program.dims.len()];
        for (value, _) in program.values.iter().zip(readers).filter(|(_, readers)| **readers > 0) {
            dims_of(value).for_each(|dim| is_needed[dim] = true);
        }
        let values = program.inputs.iter().map(|_| Memory::default()).collect();
        Self { inputs: inputs.collect(), values, given: vec![None; is_needed.len()], is_needed }
    }

    pub fn set(&mut self, program: &Program, name: &str, kind: Kind, bytes: &[u8]) -> Result<()> {
        let index = find(&program.inputs, "input", name)?;
        let (value, len) = (&program.values[program.inputs[index].1], bytes.len() / 4);
        check_kind(name, value, kind)?;
        let unit = product(value.shape.iter().filter_map(|size| size.fixed()))?;
        if !(len == unit || dims_of(value).next().is_some() && len.is_multiple_of(unit)) {
            let shape = describe(&value.shape, &program.dims);
            return Err(Error::invalid_input(format!(
                "input `{name}` has the shape {shape}, which {len} values do not fit"
            )));
        }
        let (input, memory) = (&mut self.inputs[index], &mut self.values[index]);
        input.len = None;
        memory.reserve(bytes.len())?;
        memory.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
        input.len = Some(len);
        Ok(())
    }

    pub fn set_dim(&mut self, program: &Program, name: &str, size: usize) -> Result<()> {
        let dim = program.dims.iter().position(|dim| dim == name);
        self.given[dim.ok_or_else(|| unknown("Dim", name, &program.dims))?] = Some(size);
        Ok(())
    }

    /// The size of every `Dim`, in a run whose sequences have this many tokens.
    pub fn dims(&self, program: &Program, tokens: Option<usize>) -> Result<Vec<usize>> {
        let mut dims = self.given.clone();
        let mut set = Vec::new();
        for (input, (name, id)) in self.inputs.iter().zip(&program.inputs) {
            match input.len {
                Some(len) => set.push((name, &program.values[*id], len)),
                None if input.is_needed => {
                    return Err(Error::invalid_input(format!("input `{name}` has not been set")));
                }
                None => {}
            }
        }
        while set.iter().any(|&(_, value, len)| infer(value, len, &mut dims)) {}
        if let Some(Size::Variable(dim)) = program.token_axis {
            dims[dim.0] = dims[dim.0].or(tokens);
            while set.iter().any(|&(_, value, len)| infer(value, len, &mut dims)) {}
        }

        if let Some(dim) = (0..dims.len()).find(|&dim| self.is_needed[dim] && dims[dim].is_none()) {
            let name = &program.dims[dim];
            return Err(Error::invalid_input(format!(
                "the inputs do not decide the size of `{name}`: use set_dim"
            )));
        }
        let sizes: Vec<_> = dims.iter().map(|dim| dim.unwrap_or(0)).collect();
        for (name, value, len) in set {
            let wanted = product(value.shape.iter().map(|size| size.resolve(&sizes)));
            if dims_of(value).all(|dim| dims[dim].is_some()) && wanted.ok() != Some(len) {
                let known =
                    dims_of(value).map(|dim| format!("{} = {}", program.dims[dim], sizes[dim]));
                let (shape, known) =
                    (describe(&value.shape, &program.dims), known.collect::<Vec<_>>().join(", "));
                return Err(Error::invalid_input(format!(
                    "input `{name}` has {len} values, but its shape is {shape} with {known}"
                )));
            }
        }
        Ok(sizes)
    }
}

/// Learns a `Dim` from an input in which it is the only unknown, and says whether it did.
fn infer(value: &Value, len: usize, dims: &mut [Option<usize>]) -> bool {
    let (mut unknown, mut unit) = (None, 1usize);
    for size in &value.shape {
        match *size {
            Size::Fixed(size) => unit = unit.saturating_mul(size),
            Size::Variable(dim) => match dims[dim.0] {
                Some(size) => unit = unit.saturating_mul(size),
                None if unknown.replace(dim.0).is_some() => return false,
                None => {}
            },
        }
    }
    unknown.zip(len.checked_div(unit)).map(|(dim, size)| dims[dim] = Some(size)).is_some()
}

fn dims_of(value: &Value) -> impl Iterator<Item = usize> {
    value.shape.iter().filter_map(|size| match size {
        Size::Variable(dim) => Some(dim.0),
        Size::Fixed(_) => None,
    })
}

/// The place of a name among a program's inputs or outputs.
pub(super) fn find(named: &[(String, Id)], what: &str, name: &str) -> Result<usize> {
    let index = named.iter().position(|(known, _)| known == name);
    index.ok_or_else(|| {
        unknown(what, name, &named.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())
    })
}

pub(super) fn check_kind(name: &str, value: &Value, kind: Kind) -> Result<()> {
    if value.kind == kind {
        return Ok(());
    }
    Err(Error::invalid_input(format!("`{name}` holds {}, not {}", value.kind.name(), kind.name())))
}

fn unknown(what: &str, name: &str, known: &[String]) -> Error {
    Error::invalid_input(format!("there is no {what} named `{name}`, only {known:?}"))
}
