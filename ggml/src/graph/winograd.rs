//! Winograd's F(2 × 2, 3 × 3): a convolution with 16 products for every four results, not 36.
//!
//! Its transforms only add and halve, so it is as accurate as the plain sum. Larger tiles are not.

use super::builder::Builder;
use super::convolutions::Kernel;
use super::taps::MOST_TAPS;
use super::window::WindowAxis;
use crate::element::Kind;
use crate::ir::{Id, Map, Op, SlidingMode, Taps, Weights};
use crate::layout::View;
use crate::{Device, Result, Size, Tensor};

/// With fewer channels, the transforms cost more than they save.
const LEAST_CHANNELS: usize = 64;
/// With fewer tiles, the product waits for its weights, which are 16 / 9 times as large.
const LEAST_TILES: usize = 32;
/// The graph lists the 16 places of every tile, so their number needs a bound.
const MOST_TILES: usize = MOST_TAPS / 16;

/// Along one axis: the two inputs that make each of a tile's four values, and their signs.
const INPUTS: [[(i64, f64); 2]; 4] =
    [[(0, 1.0), (2, -1.0)], [(1, 1.0), (2, 1.0)], [(2, 1.0), (1, -1.0)], [(1, 1.0), (3, -1.0)]];
/// What each of them is multiplied by, in terms of the three weights.
const WEIGHTS: [[f32; 3]; 4] =
    [[1.0, 0.0, 0.0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0.0, 0.0, 1.0]];
/// The three products that make each of its two results.
const RESULTS: [[(i64, f64); 3]; 2] =
    [[(0, 1.0), (1, 1.0), (2, 1.0)], [(1, 1.0), (2, -1.0), (3, -1.0)]];

impl Builder {
    /// The convolution, if this is the quicker way to it.
    pub(super) fn winograd(
        &mut self,
        id: Id,
        kernel: &Kernel<'_>,
        axes: &[WindowAxis],
    ) -> Result<Option<Id>> {
        let (&[down, across], 1) = (axes, kernel.groups) else { return Ok(None) };
        let results = [down.taps()?.results(), across.taps()?.results()];
        let [high, wide] = results.map(|len| len.div_ceil(2));
        let batch = match self[id].shape[..] {
            [_, _, _] => Size::Fixed(1),
            [batch, _, _, _] => batch,
            _ => return Ok(None),
        };
        // A GPU would spend more on the further passes over memory.
        if kernel.context.device() != Device::Cpu
            || axes.iter().any(|axis| (axis.size, axis.stride, axis.dilation) != (3, 1, 1))
            || kernel.inner.min(kernel.outer) < LEAST_CHANNELS
            || !(LEAST_TILES..=MOST_TILES).contains(&high.saturating_mul(wide))
        {
            return Ok(None);
        }

        let spread = |axis: WindowAxis, tiles: usize| {
            Taps::new(axis.len, [4 * tiles, 2], &|value, tap| {
                let (offset, sign) = INPUTS[value as usize % 4][tap as usize];
                (value / 4 * 2 + offset - axis.before, sign)
            })
        };
        let (split, taps) =
            (self[id].last_axis(), vec![spread(down, high)?, spread(across, wide)?]);
        let tiles = self.slide(&[id], split, taps, SlidingMode::Sum)?;

        // Each of a tile's 16 places has a matrix of its own, as an expert does.
        let (mut shape, places) = (self[tiles].shape.clone(), 16 * high * wide);
        let place = |_, line: usize, at: usize| (line % 4 * 4 + at % 4) as f32;
        let chosen = kernel.matrix([1, places], [1, 4 * high, 4 * wide], place)?;
        let chosen = [self.constant(&chosen)?];
        let chosen =
            self.push(Op::Map(Map::ToIndex), &chosen, self[chosen[0]].shape.clone(), Kind::U32)?;
        let chosen = self.view(chosen, View::Broadcast, vec![batch, places.into()])?;
        let rows = |channels: usize| vec![batch, places.into(), channels.into()];
        let inputs = [self.view(tiles, View::Reshape, rows(kernel.inner))?, self.indices(chosen)?];
        let weights = Op::Linear(Weights::new(&transformed(kernel)?));
        let products = self.push(weights, &inputs, rows(kernel.outer), Kind::F32)?;
        shape[split] = kernel.outer.into();
        let products = self.view(products, View::Reshape, shape)?;

        let gather = |len: usize| {
            Taps::new(4 * len.div_ceil(2), [len, 3], &|result, tap| {
                let (offset, sign) = RESULTS[result as usize % 2][tap as usize];
                (result / 2 * 4 + offset, sign)
            })
        };
        let taps = vec![gather(results[0])?, gather(results[1])?];
        self.slide(&[products], split, taps, SlidingMode::Sum).map(Some)
    }
}

fn transformed(kernel: &Kernel<'_>) -> Result<Tensor> {
    let Kernel { outer, inner, .. } = *kernel;
    kernel.matrix([16, outer, inner], [16, outer, inner], |place, o, i| {
        let factor = |tap: usize| WEIGHTS[place / 4][tap / 3] * WEIGHTS[place % 4][tap % 3];
        (0..9).map(|tap| factor(tap) * kernel.at(0, o, i, tap)).sum()
    })
}
