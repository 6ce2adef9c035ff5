//! Sliding windows: the patches of a convolution, pooling and interpolation.

use crate::dispatch::{Dispatch, Slot};
use crate::{ChainOp, Kernel, Matrix, Recorder, Result, Shader};

/// What a window does with its taps. `slide.comp` has the same order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SlidingMode {
    /// The taps side by side, with zeros for the padding: im2col.
    Copy,
    /// Their sum, each times its weights on the two axes.
    Sum,
    /// The largest.
    Max,
    /// Their sum, each times its row of a matrix of (taps, channels).
    Depthwise,
}

/// A window over a source of (outer, height, width, channels). Each pair is for those two axes.
pub struct Slide {
    /// What it does.
    pub mode: SlidingMode,
    /// Dense, with the channels as columns.
    pub source: Matrix,
    /// The lengths of the source's axes.
    pub lens: [usize; 2],
    /// The numbers of places that the window takes.
    pub places: [usize; 2],
    /// The numbers of taps at each place.
    pub counts: [usize; 2],
    /// A row for each tap of each place on each axis in turn: its source, and its weight.
    pub taps: Matrix,
    /// Those of [`SlidingMode::Depthwise`].
    pub weights: Option<Matrix>,
}

impl Recorder {
    /// `output = chain(slide)`, with a row for each place of the window.
    pub fn slide(&mut self, slide: &Slide, chain: &[ChainOp], output: &Matrix) -> Result<()> {
        let kernel = Kernel::new(Shader::Slide, &[slide.mode as usize]);
        let cost = if slide.mode == SlidingMode::Copy { 1 } else { slide.counts.iter().product() };
        self.in_batches(&[output], 0, |recorder, rows| {
            let dispatch = Dispatch::for_elements(kernel, rows.len() * output.columns, 1)
                .bind(Slot::Source, &slide.source)
                .bind(Slot::Indices, &slide.taps)
                .bind_any(Slot::Operand, slide.weights.as_ref())
                .bind(Slot::Output, &output.slice_rows(rows.clone()))
                .sizes([slide.lens, slide.counts, slide.places].as_flattened())
                .sizes(&[slide.source.columns, rows.start, rows.len(), output.columns]);
            recorder.push(dispatch.times_cost(cost))
        })?;
        self.finish_chain(chain, output)
    }
}
