//! The step for a sliding window.

use std::sync::Arc;

use siskin_kernels::{Binary, InOut, Operand, Vectors};

use super::fill::Tiling;
use super::{Block, Output, Port, Step, StepContext, StepRunner};
use crate::Result;
use crate::ir::{OUTSIDE, Sliding, SlidingMode};

/// For fewer channels than this, calling a kernel costs more than it saves.
const LEAST_CHANNELS: usize = 8;

/// A window and its source, which a product may read itself as it prepares its inputs.
pub(crate) struct Slider {
    pub sliding: Arc<Sliding>,
    pub source: Port,
    /// Those of a depthwise convolution.
    pub weights: Option<Port>,
}

impl Slider {
    /// Fills the tile of a block of whole rows, each of which is one place of the window.
    pub(super) fn compute(&self, context: &StepContext<'_>, block: &Block, tile: &mut [f32]) {
        let (source, [down, across]) = (context.matrix(self.source), &self.sliding.taps);
        let whole = Block { rows: 0..source.rows, columns: 0..source.columns };
        let values = source.as_tile(&whole).expect("the source is dense");
        let (height, width) = (down.results(), across.results());
        let image_len = down.len * across.len * source.columns;

        let first = block.rows.start;
        let (mut outer, mut y, mut x) =
            (first / width / height, first / width % height, first % width);
        for row in tile.chunks_mut(block.width()).take(block.rows.len()) {
            let image = &values[outer * image_len..][..image_len];
            match self.sliding.mode {
                SlidingMode::Copy => self.copy(image, source.columns, [y, x], row),
                _ => self.reduce(context, image, [y, x], row),
            }
            x += 1;
            if x == width {
                (outer, y, x) = if y + 1 == height { (outer + 1, 0, 0) } else { (outer, y + 1, 0) };
            }
        }
    }

    #[inline]
    fn copy(&self, image: &[f32], channels: usize, [y, x]: [usize; 2], row: &mut [f32]) {
        let [down, across] = &self.sliding.taps;
        let (columns, line_len) = (&across.sources[across.of(x)], across.len * channels);
        // Taps are evenly spaced, so the ends tell whether they are all neighbours.
        let (first, last) = (columns[0] as usize, columns[columns.len() - 1]);
        let is_run =
            last != OUTSIDE && (last as usize).checked_sub(first) == Some(columns.len() - 1);
        let parts = row.chunks_mut(columns.len() * channels);
        for (&line, part) in down.sources[down.of(y)].iter().zip(parts) {
            if line == OUTSIDE {
                part.fill(0.0);
                continue;
            }
            let line = &image[line as usize * line_len..][..line_len];
            if is_run {
                part.copy_from_slice(&line[first * channels..][..part.len()]);
                continue;
            }
            for (&column, tap) in columns.iter().zip(part.chunks_mut(channels)) {
                match column {
                    OUTSIDE => tap.fill(0.0),
                    _ => tap.copy_from_slice(&line[column as usize * channels..][..channels]),
                }
            }
        }
    }

    #[inline]
    fn reduce(
        &self,
        context: &StepContext<'_>,
        image: &[f32],
        [y, x]: [usize; 2],
        row: &mut [f32],
    ) {
        let (vectors, [down, across]) = (context.tier.vectors, &self.sliding.taps);
        let is_max = self.sliding.mode == SlidingMode::Max;
        row.fill(if is_max { f32::NEG_INFINITY } else { 0.0 });
        for (i, line) in down.of(y).enumerate().filter(|&(_, at)| down.sources[at] != OUTSIDE) {
            for (j, column) in
                across.of(x).enumerate().filter(|&(_, at)| across.sources[at] != OUTSIDE)
            {
                let place =
                    down.sources[line] as usize * across.len + across.sources[column] as usize;
                let tap = &image[place * row.len()..][..row.len()];
                match self.weights {
                    _ if is_max => {
                        vectors.binary(Binary::Max, InOut::in_place(row), Operand::Each(tap))
                    }
                    Some(weights) => {
                        let weights = context.matrix(weights).row(i * across.count + j);
                        vectors.add_product(row, tap, Operand::Each(weights));
                    }
                    None => {
                        add_scaled(vectors, row, tap, down.weights[line] * across.weights[column])
                    }
                }
            }
        }
    }
}

#[inline]
fn add_scaled(vectors: &dyn Vectors, total: &mut [f32], values: &[f32], weight: f32) {
    if total.len() < LEAST_CHANNELS {
        total.iter_mut().zip(values).for_each(|(total, value)| *total += value * weight);
    } else {
        vectors.add_product(total, values, Operand::Scalar(weight));
    }
}

pub(crate) struct Slide {
    pub slider: Slider,
    pub output: Output,
}

impl Step for Slide {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (context, sliding) = (run.context, &self.slider.sliding);
        let cost = if sliding.mode == SlidingMode::Copy { 1 } else { sliding.tap_count() };
        run.fill(&self.output, Tiling::WHOLE_ROWS.cost(cost), |block, tile, _| {
            self.slider.compute(context, block, tile);
        })
    }
}
