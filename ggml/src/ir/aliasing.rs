//! What each step reads and writes, and a check that the two do not overlap.
//!
//! Steps write through raw pointers while they hold references to their inputs. That is sound only
//! if the arena keeps them apart, so debug builds check the addresses of every layout.

use std::ops::Range;

use super::program::{Id, Program};

/// The memory that one step touches.
#[derive(Default)]
pub(crate) struct Accesses {
    pub reads: Vec<Id>,
    pub writes: Vec<Write>,
}

pub(crate) struct Write {
    pub value: Id,
    /// The values of its shape that the step reads a block at a time, just before it writes that
    /// block. It may overwrite one of them.
    pub may_replace: Vec<Id>,
}

/// Panics if a step's output overlaps another output or an input, unless it replaces in place an
/// input that it declares. `offset` gives the first byte of a root value, if it is in the arena.
pub(super) fn assert_no_aliasing(
    program: &Program,
    dims: &[usize],
    step: &Accesses,
    offset: &dyn Fn(Id) -> Option<usize>,
) {
    let extent = |id: Id| {
        let start = offset(program.values[id].root)?;
        let layout = program.layout(id, dims).expect("a value in the arena has a size");
        let span = layout.span()?;
        let bytes = start + 4 * span.start..start + 4 * span.end;
        Some(Extent { value: id, bytes, is_dense: layout.is_dense_from(0) })
    };
    let reads: Vec<_> = step.reads.iter().filter_map(|&id| extent(id)).collect();
    for (index, write) in step.writes.iter().enumerate() {
        let Some(output) = extent(write.value) else { continue };
        let origin = program.values[write.value].origin;
        let mut earlier = step.writes[..index].iter().filter_map(|other| extent(other.value));
        assert!(!earlier.any(|other| other.overlaps(&output)), "{origin}: two outputs overlap");

        let overlapped: Vec<_> = reads.iter().filter(|read| read.overlaps(&output)).collect();
        let is_sound = match *overlapped {
            [] => true,
            [read] => {
                write.may_replace.contains(&read.value)
                    && read.is_dense
                    && read.bytes == output.bytes
            }
            _ => false,
        };
        assert!(is_sound, "{origin}: the step writes over a value that it reads");
    }
}

/// The part of the arena from a value's first element to its last.
struct Extent {
    value: Id,
    bytes: Range<usize>,
    is_dense: bool,
}

impl Extent {
    fn overlaps(&self, other: &Self) -> bool {
        self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end
    }
}
