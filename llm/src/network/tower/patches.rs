//! A tile as the tower's inputs: its patches, their positions, and the blocks that they form.

use super::ProjectorType;
use crate::network::reader::FamilyReader;
use crate::{Result, resources};

/// How a patch's learned position is found.
#[derive(Clone, Copy)]
pub(super) enum PositionTable {
    /// A square of this side is stretched over the tile, with its corners on the tile's.
    Aligned(usize),
    /// The same, stretched as a picture would be.
    Antialiased(usize),
    /// The sum of a row for its column and one for its row, out of so many of each.
    ByAxis(usize),
}

impl PositionTable {
    pub fn shape(self, width: usize) -> Vec<usize> {
        match self {
            Self::Aligned(side) | Self::Antialiased(side) => vec![side.saturating_mul(side), width],
            Self::ByAxis(len) => vec![2, len, width],
        }
    }

    /// The rows of the table that make the position at (`y`, `x`), with their weights.
    fn taps(self, [y, x]: [usize; 2], grid: [usize; 2]) -> Vec<(usize, f32)> {
        let side = match self {
            Self::ByAxis(len) => return vec![(x.min(len - 1), 1.0), (len + y.min(len - 1), 1.0)],
            Self::Aligned(side) | Self::Antialiased(side) => side,
        };
        let along = |place: usize, len: usize| {
            let scale = side as f32 / len as f32;
            let (centre, reach) = match self {
                Self::Aligned(_) => ((place * (side - 1)) as f32 / (len - 1).max(1) as f32, 1.0),
                _ => ((place as f32 + 0.5) * scale - 0.5, scale.max(1.0)),
            };
            let weights = (0..side).map(|at| (at, 1.0 - (at as f32 - centre).abs() / reach));
            let weights = Vec::from_iter(weights.filter(|&(_, weight)| weight > 0.0));
            let total: f32 = weights.iter().map(|it| it.1).sum();
            Vec::from_iter(weights.into_iter().map(|(at, weight)| (at, weight / total)))
        };
        let (down, across) = (along(y, grid[0]), along(x, grid[1]));
        let row = |&(y, high): &(usize, f32)| {
            across.iter().map(move |(x, wide)| (y * side + x, high * wide))
        };
        down.iter().flat_map(row).collect()
    }
}

#[derive(Clone)]
pub(super) struct Patches {
    /// The side of a patch in pixels, and that of a block in patches.
    patch: usize,
    merge: usize,
    /// For each colour, what multiplies a byte, and what is then added.
    scaling: [[f32; 2]; 3],
    table: PositionTable,
}

impl Patches {
    pub fn read(
        model: FamilyReader,
        projector: ProjectorType,
        [patch, merge]: [usize; 2],
        table: PositionTable,
    ) -> Result<Self> {
        let colours = |key| match model.list::<f32>(key)?.as_deref() {
            Some(&[red, green, blue]) => Ok([red, green, blue]),
            _ => Err(model.missing(key)),
        };
        let (mean, spread) = (colours("image_mean")?, colours("image_std")?);
        let scaling = [0, 1, 2].map(|colour| {
            let [gain, offset] = [1.0 / 255.0, -mean[colour]].map(|it| it / spread[colour]);
            // Gemma 4 centres its pixels in the network.
            if projector == ProjectorType::Gemma4 {
                [2.0 * gain, 2.0 * offset - 1.0]
            } else {
                [gain, offset]
            }
        });
        Ok(Self { patch, merge, scaling, table })
    }

    pub fn grid(&self, size: [usize; 2]) -> [usize; 2] {
        size.map(|side| side / self.patch)
    }

    /// Each patch's values: a colour at a time, and a line at a time within that.
    pub fn values(&self, pixels: &[u8], size: [usize; 2]) -> Result<Vec<f32>> {
        resources::expect_room(pixels.len() * 4, "to hold a picture")?;
        let (mut values, pixels) = (Vec::with_capacity(pixels.len()), pixels.as_chunks::<3>().0);
        for [y, x] in places(self.grid(size)) {
            for (colour, [gain, offset]) in self.scaling.into_iter().enumerate() {
                for line in y * self.patch..(y + 1) * self.patch {
                    let line = &pixels[line * size[1] + x * self.patch..][..self.patch];
                    values
                        .extend(line.iter().map(|pixel| f32::from(pixel[colour]) * gain + offset));
                }
            }
        }
        Ok(values)
    }

    /// The number of taps for each patch, their rows in the table of positions, and their weights.
    pub fn positions(&self, grid: [usize; 2]) -> (usize, Vec<u32>, Vec<f32>) {
        let each = Vec::from_iter(places(grid).map(|place| self.table.taps(place, grid)));
        let count = each.iter().map(Vec::len).max().unwrap_or(0);
        let padded = each
            .into_iter()
            .flat_map(|it| it.into_iter().chain([(0, 0.0)].into_iter().cycle()).take(count));
        let (rows, weights) = padded.map(|(row, weight)| (row as u32, weight)).unzip();
        (count, rows, weights)
    }

    pub fn coordinates(grid: [usize; 2]) -> Vec<u32> {
        places(grid).flatten().map(|it| it as u32).collect()
    }

    /// The patches of each block.
    pub fn blocks(&self, grid: [usize; 2]) -> Vec<u32> {
        let merge = self.merge;
        let own = |[y, x]: [usize; 2]| {
            places([merge; 2]).map(move |[i, j]| ((y * merge + i) * grid[1] + x * merge + j) as u32)
        };
        places(grid.map(|side| side / merge)).flat_map(own).collect()
    }
}

/// The rows and columns of a grid, a row at a time.
fn places([down, across]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..down * across).map(move |index| [index / across, index % across])
}
