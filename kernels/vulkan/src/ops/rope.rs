//! Rotary position embeddings (RoPE).

use siskin_kernels::Pairing;

use crate::dispatch::{Dispatch, Slot};
use crate::{Kernel, Matrix, Recorder, Result, Shader};

impl Recorder {
    /// A row of cosines and sines for each of a column of positions. `turns` has a row for each
    /// angle: the high and the low word of the fraction of a turn that one position adds.
    pub fn rope_angles(
        &mut self,
        turns: &Matrix,
        magnitude: f32,
        positions: &Matrix,
        output: &Matrix,
    ) -> Result<()> {
        let dispatch = Dispatch::for_elements(
            Kernel::new(Shader::RopeAngles, &[]),
            output.rows * turns.rows,
            1,
        )
        .bind(Slot::Weights, turns)
        .bind(Slot::Indices, positions)
        .bind(Slot::Output, output);
        self.push(dispatch.sizes(&[output.rows, turns.rows]).float(magnitude))
    }

    /// Rotates each head of each row by that row of `angles`.
    pub fn rope(
        &mut self,
        (pairing, head_size): (Pairing, usize),
        heads: &Matrix,
        angles: &Matrix,
        output: &Matrix,
    ) -> Result<()> {
        let constants = [(pairing == Pairing::Adjacent).into(), head_size, angles.columns / 2];
        self.in_batches(&[output, heads, angles], 0, |recorder, rows| {
            let dispatch = Dispatch::for_elements(
                Kernel::new(Shader::Rope, &constants),
                output.columns,
                rows.len(),
            )
            .bind(Slot::Source, &heads.slice_rows(rows.clone()))
            .bind(Slot::Weights, &angles.slice_rows(rows.clone()))
            .bind(Slot::Output, &output.slice_rows(rows));
            recorder.push(dispatch.sizes(&[output.columns]))
        })
    }
}
