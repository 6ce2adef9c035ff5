//! Comparisons, selection and casts.

use siskin_kernels::Map;

use crate::dispatch::{Dispatch, Slot};
use crate::{Kernel, Matrix, Recorder, Result, Shader};

impl Recorder {
    /// `output = map(inputs)`, which all have one shape.
    pub fn map(&mut self, map: Map, inputs: &[Matrix], output: &Matrix) -> Result<()> {
        let matrices = Vec::from_iter([output].into_iter().chain(inputs));
        self.in_batches(&matrices, 0, |recorder, rows| {
            let kernel = Kernel::new(Shader::Map, &[map as usize]);
            let dispatch = Dispatch::for_elements(kernel, rows.len() * output.columns, 1);
            let slots = [Slot::Output, Slot::Source, Slot::Operand, Slot::SecondOperand];
            let dispatch =
                slots.into_iter().zip(&matrices).fold(dispatch, |dispatch, (slot, all)| {
                    dispatch.bind(slot, &all.slice_rows(rows.clone()))
                });
            recorder.push(dispatch.sizes(&[rows.len(), output.columns]))
        })
    }
}
