//! One run of a kernel: its slots, its arguments and its grid of workgroups.

use crate::adapter::SLOTS;
use crate::chain::Fused;
use crate::{Kernel, Matrix};

/// The slots, by their usual contents. `common.glsl` has the same list.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Output,
    SecondOutput,
    Source,
    Operand,
    SecondOperand,
    Weights,
    Indices,
    State,
}

/// The slots below this one are written.
pub(crate) const FIRST_READ_SLOT: usize = Slot::Source as usize;
/// The work of reading and writing an element, beside that of a multiply-add.
pub(crate) const ELEMENT_COST: usize = 256;
/// Every device allows this many workgroups on each axis.
const MOST_GROUPS: u64 = 65_535;

#[must_use]
pub(crate) struct Dispatch {
    pub kernel: Kernel,
    pub slots: [Option<Matrix>; SLOTS],
    /// Those of the chain, and those of the partner's.
    pub scalars: [[[f32; 4]; 4]; 2],
    /// The push constants after the first four words.
    pub arguments: Vec<u32>,
    pub grid: [u64; 3],
    /// The work of each workgroup, for the [budget](crate::budget).
    pub group_cost: u64,
    /// Whether others of its step write different elements of the same range, at the same time.
    pub shares_output: bool,
}

impl Dispatch {
    /// `cost` is the work of each workgroup.
    pub fn new(kernel: Kernel, grid: [usize; 3], cost: usize) -> Self {
        Self {
            kernel,
            slots: Default::default(),
            scalars: Default::default(),
            arguments: Vec::new(),
            grid: grid.map(|groups| groups as u64),
            group_cost: cost.max(1) as u64,
            shares_output: false,
        }
    }

    /// With a thread for each of `columns` elements, `rows` times over.
    pub fn for_elements(kernel: Kernel, columns: usize, rows: usize) -> Self {
        let threads = kernel.threads();
        Self::new(kernel, [columns.div_ceil(threads), rows, 1], threads * ELEMENT_COST)
    }

    /// With a workgroup for each row of the source.
    pub fn for_rows(kernel: Kernel, source: &Matrix) -> Self {
        let cost = source.columns.saturating_mul(ELEMENT_COST);
        Self::new(kernel, [source.rows, 1, 1], cost)
            .bind(Slot::Source, source)
            .sizes(&[source.columns])
    }

    pub fn bind(mut self, slot: Slot, matrix: &Matrix) -> Self {
        self.slots[slot as usize] = Some(matrix.clone());
        self
    }

    pub fn bind_any(self, slot: Slot, matrix: Option<&Matrix>) -> Self {
        matrix.into_iter().fold(self, |dispatch, matrix| dispatch.bind(slot, matrix))
    }

    /// Gives it a chain's scalars and operands. The kernel has the chain's code.
    pub fn chain(mut self, fused: &Fused) -> Self {
        self.scalars[0] = fused.scalars;
        self.bind_any(Slot::Operand, fused.operands.first())
            .bind_any(Slot::SecondOperand, fused.operands.get(1))
    }

    /// Adds whole numbers to its arguments.
    pub fn sizes(mut self, sizes: &[usize]) -> Self {
        self.arguments.extend(sizes.iter().map(|&size| u32::try_from(size).unwrap_or(u32::MAX)));
        self
    }

    /// Adds a float to its arguments.
    pub fn float(mut self, float: f32) -> Self {
        self.arguments.push(float.to_bits());
        self
    }

    pub fn times_cost(mut self, factor: usize) -> Self {
        self.group_cost = self.group_cost.saturating_mul(factor.max(1) as u64);
        self
    }

    pub fn sharing_output(self) -> Self {
        Self { shares_output: true, ..self }
    }
}

/// The largest box of at most `most` workgroups that follows the first `done` of a grid, as its
/// corner and its sides. The first axis runs fastest.
pub(crate) fn next_box(grid: [u64; 3], done: u64, most: u64) -> ([u64; 3], [u64; 3]) {
    let corner = [done % grid[0], done / grid[0] % grid[1], done / (grid[0] * grid[1])];
    let (mut sides, mut room) = ([1; 3], most.max(1));
    for axis in 0..3 {
        sides[axis] = (grid[axis] - corner[axis]).min(room).min(MOST_GROUPS);
        if sides[axis] < grid[axis] {
            break;
        }
        room /= sides[axis];
    }
    (corner, sides)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_cover_a_grid_once_within_their_limits() {
        for grid in [[1, 1, 1], [5, 3, 4], [70_000, 2, 1], [1, 70_000, 2]] {
            for limits in [[1, 1], [7, 2], [16, 31], [u64::MAX; 2]] {
                let mut seen = vec![0; grid.iter().product::<u64>() as usize];
                let (mut done, mut limits) = (0, limits.into_iter().cycle());
                while done < seen.len() as u64 {
                    let most = limits.next().unwrap();
                    let (corner, sides) = next_box(grid, done, most);
                    let count: u64 = sides.iter().product();
                    assert!(count <= most && sides.iter().all(|&side| side <= MOST_GROUPS));
                    for index in 0..count {
                        let own = [
                            index % sides[0],
                            index / sides[0] % sides[1],
                            index / sides[0] / sides[1],
                        ];
                        let [x, y, z] = [0, 1, 2].map(|axis| corner[axis] + own[axis]);
                        seen[((z * grid[1] + y) * grid[0] + x) as usize] += 1;
                    }
                    done += count;
                }
                assert!(seen.iter().all(|&times| times == 1));
            }
        }
    }
}
