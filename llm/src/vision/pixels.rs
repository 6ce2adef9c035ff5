//! A decoded picture, and cutting it into tiles.

use super::{Cut, codec};
use crate::Result;

/// The filters of Pillow, which all widen as they shrink a picture.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Filter {
    Bilinear,
    Bicubic,
    Lanczos,
}

#[derive(Clone)]
pub(super) struct Pixels {
    /// The height and the width.
    pub size: [usize; 2],
    pub rgb: Vec<u8>,
}

impl Pixels {
    /// Lays RGBA over white.
    pub fn over_white(size: [usize; 2], rgba: &[u8]) -> Self {
        let blend = |&[red, green, blue, alpha]: &[u8; 4]| {
            [red, green, blue]
                .map(|value| 255 - ((u16::from(255 - value) * u16::from(alpha) + 127) / 255) as u8)
        };
        Self { size, rgb: Vec::from_iter(rgba.as_chunks().0.iter().map(blend)).into_flattened() }
    }

    /// The pixels of each tile. A resize that several tiles share is done once.
    pub fn cut(self, cuts: &[Cut], filter: Filter) -> Result<Vec<Self>> {
        let mut made: Vec<(&[[usize; 2]], Self)> = vec![(&[], self)];
        let mut tiles = Vec::new();
        for cut in cuts {
            let mut source = 0;
            for steps in (1..=cut.resizes.len()).map(|count| &cut.resizes[..count]) {
                source = match made.iter().position(|(known, _)| *known == steps) {
                    Some(known) => known,
                    None => {
                        let resized =
                            codec::resize(&made[source].1, steps[steps.len() - 1], filter)?;
                        made.push((steps, resized));
                        made.len() - 1
                    }
                };
            }
            tiles.push(made[source].1.crop(cut.corner, cut.size));
        }
        Ok(tiles)
    }

    fn crop(&self, [top, left]: [usize; 2], size: [usize; 2]) -> Self {
        let lines = self.rgb.chunks(3 * self.size[1]).skip(top).take(size[0]);
        Self {
            size,
            rgb: Vec::from_iter(lines.map(|line| &line[3 * left..][..3 * size[1]])).concat(),
        }
    }
}
