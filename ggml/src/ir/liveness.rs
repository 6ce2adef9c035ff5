//! Liveness analysis: gives each computed value a place in the arena, which is reused after its
//! last reader has run.

use super::aliasing::{Accesses, assert_no_aliasing};
use super::program::{Id, Program};
use crate::Result;
use crate::layout::Layout;
use crate::memory::{LINE, fits};

/// The memory of one value, and of those that overwrite it in place.
struct Buffer {
    /// The first of them. All have as many elements.
    value: Id,
    first_step: usize,
    last_step: usize,
    /// The most that any run has needed.
    bytes: usize,
    offset: usize,
}

pub(crate) struct ArenaLayout {
    /// In the order of their first steps.
    buffers: Vec<Buffer>,
    /// By value.
    buffer_of: Vec<Option<usize>>,
    steps: Vec<Accesses>,
    bytes: usize,
}

impl ArenaLayout {
    pub fn new(program: &Program, steps: Vec<Accesses>) -> Self {
        let values = &program.values;
        let mut last_steps = vec![0; values.len()];
        for (step, accesses) in steps.iter().enumerate() {
            accesses.reads.iter().for_each(|&id| last_steps[values[id].root] = step);
        }
        program.outputs.iter().for_each(|&(_, id)| last_steps[values[id].root] = usize::MAX);

        let (mut buffers, mut buffer_of) = (Vec::<Buffer>::new(), vec![None; values.len()]);
        for (step, Accesses { reads, writes }) in steps.iter().enumerate() {
            let can_overwrite = |id: Id| {
                let (view, root) = (&values[id], values[id].root);
                let is_whole =
                    view.probe.is_dense_from(0) && view.probe.len() == values[root].probe.len();
                let is_read_once =
                    reads.iter().filter(|&&read| values[read].root == root).count() == 1;
                is_whole && is_read_once && last_steps[root] == step
            };
            for write in writes {
                let mut replaceable = write.may_replace.iter().filter(|&&id| can_overwrite(id));
                let buffer =
                    replaceable.find_map(|&id| buffer_of[values[id].root]).unwrap_or_else(|| {
                        let value = write.value;
                        buffers.push(Buffer {
                            value,
                            first_step: step,
                            last_step: step,
                            bytes: 0,
                            offset: 0,
                        });
                        buffers.len() - 1
                    });
                buffers[buffer].last_step = last_steps[write.value].max(step);
                buffer_of[write.value] = Some(buffer);
            }
        }
        Self { buffers, buffer_of, steps, bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The first byte of a value that is not a view, unless no step computes it.
    pub fn offset(&self, root: Id) -> Option<usize> {
        self.buffer_of[root].map(|buffer| self.buffers[buffer].offset)
    }

    /// Forgets the sizes of earlier runs, so that one that was too large does not fail the next.
    pub fn reset(&mut self) {
        self.buffers.iter_mut().for_each(|buffer| buffer.bytes = 0);
        self.bytes = 0;
    }

    /// Moves the buffers if any has to grow.
    pub fn lay_out(&mut self, program: &Program, dims: &[usize]) -> Result<()> {
        let mut has_grown = false;
        for buffer in &mut self.buffers {
            let value = &program.values[buffer.value];
            let layout =
                Layout::dense(&value.shape, dims).map_err(|error| error.about(value.origin))?;
            let bytes = (layout.len() * 4).next_multiple_of(LINE);
            has_grown |= bytes > buffer.bytes;
            buffer.bytes = buffer.bytes.max(bytes);
        }
        if has_grown {
            self.place()?;
        }
        if cfg!(debug_assertions) {
            let offset = |root| self.offset(root);
            self.steps.iter().for_each(|step| assert_no_aliasing(program, dims, step, &offset));
        }
        Ok(())
    }

    /// Puts each buffer in the lowest gap between those that are in use at its first step.
    fn place(&mut self) -> Result<()> {
        // Their starts, ends and last steps, in order of address.
        let mut in_use: Vec<(usize, usize, usize)> = Vec::new();
        self.bytes = 0;
        for buffer in &mut self.buffers {
            in_use.retain(|&(_, _, last_step)| last_step >= buffer.first_step);
            let (mut offset, mut index) = (0, 0);
            while index < in_use.len() && in_use[index].0 - offset < buffer.bytes {
                offset = in_use[index].1;
                index += 1;
            }
            let end = fits(offset.checked_add(buffer.bytes))?;
            in_use.insert(index, (offset, end, buffer.last_step));
            buffer.offset = offset;
            self.bytes = self.bytes.max(end);
        }
        Ok(())
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use std::panic::Location;

    use super::*;
    use crate::Size;
    use crate::element::Kind;
    use crate::ir::{Op, Origin, Value, Write};

    /// Two steps: one writes value 0, and the next reads it `reads` times and writes value 1.
    fn two_steps(reads: usize, may_replace: &[Id]) -> (Program, ArenaLayout) {
        let (shape, origin) =
            ([Size::Fixed(32)], Origin { name: "op", caller: Location::caller() });
        let value = |root| {
            let (shape, probe) = (shape.to_vec(), Layout::dense(&shape, &[]).unwrap());
            Value { op: Op::Softmax, inputs: vec![], shape, kind: Kind::F32, root, probe, origin }
        };
        let step = |reads, value, may_replace| Accesses {
            reads,
            writes: vec![Write { value, may_replace }],
        };
        let program = Program { values: vec![value(0), value(1)], ..Program::default() };
        let steps = vec![step(vec![], 0, vec![]), step(vec![0; reads], 1, may_replace.to_vec())];
        let arena = ArenaLayout::new(&program, steps);
        (program, arena)
    }

    #[test]
    fn a_step_overwrites_only_an_input_that_it_declares_and_reads_once() {
        for (reads, may_replace, bytes) in [(1, &[0][..], 128), (1, &[], 256), (2, &[0], 256)] {
            let (program, mut arena) = two_steps(reads, may_replace);
            arena.lay_out(&program, &[]).unwrap();
            assert_eq!(arena.bytes(), bytes);
        }
    }

    #[test]
    #[should_panic(expected = "writes over a value that it reads")]
    fn a_buffer_that_is_freed_too_soon_is_caught() {
        let (program, mut arena) = two_steps(1, &[]);
        arena.buffers[0].last_step = 0;
        arena.lay_out(&program, &[]).unwrap();
    }

    #[test]
    #[should_panic(expected = "writes over a value that it reads")]
    fn overwriting_an_input_that_is_read_twice_is_caught() {
        let (program, mut arena) = two_steps(2, &[0]);
        arena.buffer_of[1] = arena.buffer_of[0];
        arena.lay_out(&program, &[]).unwrap();
    }

    #[test]
    #[should_panic(expected = "writes over a value that it reads")]
    fn overwriting_an_input_at_another_offset_is_caught() {
        let (program, mut arena) = two_steps(1, &[]);
        arena.lay_out(&program, &[]).unwrap();
        arena.steps[1].writes[0].may_replace.push(0);
        arena.buffers[1].offset = LINE;
        arena.lay_out(&program, &[]).unwrap();
    }
}
