//! Applies the kernels of `lanes.s`, which take eight values at a time, to slices of any length.
//!
//! The ragged end goes through the same kernel in a padded eight, so that a value's result does
//! not depend on where it lies. Each `kernel` here must be a `map` or a `fold`, as the method says.

use siskin_kernels::{InOut, Operand};

use crate::Armv7;
use crate::asm::{Kernel, UNUSED};

const LANES: usize = 8;

#[repr(C)]
struct Options {
    second_step_bytes: usize,
    parameters: [f32; 2],
}

fn padded(values: &[f32], padding: f32) -> [f32; LANES] {
    let mut lanes = [padding; LANES];
    lanes[..values.len()].copy_from_slice(values);
    lanes
}

impl Armv7 {
    /// `out = kernel(in)`.
    #[inline]
    pub(crate) fn map(self, kernel: Kernel, values: InOut<'_>, parameters: [f32; 2]) {
        self.map_with(kernel, values, Operand::Scalar(0.0), parameters);
    }

    /// `out = kernel(in, second)`.
    pub(crate) fn map_with(
        self,
        kernel: Kernel,
        mut values: InOut<'_>,
        second: Operand<'_>,
        parameters: [f32; 2],
    ) {
        let (input, output, len) = values.raw();
        let whole = len - len % LANES;
        let last_second;
        let (second, second_step_bytes) = match second {
            Operand::Each(each) => {
                assert_eq!(each.len(), len);
                last_second = padded(&each[whole..], 0.0);
                (each.as_ptr(), size_of::<[f32; LANES]>())
            }
            Operand::Scalar(value) => {
                last_second = [value; LANES];
                (last_second.as_ptr(), 0)
            }
        };
        let options = Options { second_step_bytes, parameters };
        // SAFETY: the input and the output have this many eights, and so has `second` if it moves.
        unsafe { kernel.call(output, (input, second), len / LANES, &options) };

        if whole < len {
            // A kernel may add to its output.
            let last = padded(&values.input()[whole..], 0.0);
            let mut results = padded(&values.output()[whole..], 0.0);
            // SAFETY: each array is one eight.
            unsafe { kernel.call(&mut results, (&last, &last_second), 1, &options) };
            values.output()[whole..].copy_from_slice(&results[..len - whole]);
        }
    }

    /// Folds the whole eights, and then the rest, padded with a value that the kernel ignores.
    /// That value is also its parameter. A part that is absent gives `empty`.
    pub(crate) fn fold(self, kernel: Kernel, values: &[f32], ignored: f32, empty: f32) -> [f32; 2] {
        let options = Options { second_step_bytes: 0, parameters: [ignored, 0.0] };
        let fold = |eights: &[[f32; LANES]]| {
            let mut result = empty;
            // SAFETY: the kernel reads this many eights, and writes one float.
            unsafe { kernel.call(&mut result, (eights.as_ptr(), UNUSED), eights.len(), &options) };
            result
        };
        let (eights, rest) = values.as_chunks();
        [fold(eights), if rest.is_empty() { empty } else { fold(&[padded(rest, ignored)]) }]
    }
}
