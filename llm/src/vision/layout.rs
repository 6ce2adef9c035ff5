//! How each family's processor resizes a picture, cuts it into tiles, and frames those with text.
//!
//! Sizes are a height and a width. The arithmetic rounds as transformers' does, since one pixel more
//! can be a row of tokens more.

use siskin_ggml::Gguf;

use super::Picture;
use super::pixels::Filter;
use crate::network::{ProjectorType, TowerSpec};
use crate::{Error, ErrorKind, Result};

/// No processor makes a picture larger than this, whatever its file says.
const MOST_PIXELS: usize = 1 << 24;

/// A part of what replaces a picture's placeholder.
pub(crate) enum Part {
    Text(String),
    Tile(Cut),
}

/// How a tile is made: the picture is resized to each size in turn, and then cropped.
pub(crate) struct Cut {
    pub(super) resizes: Vec<[usize; 2]>,
    pub(super) corner: [usize; 2],
    pub(super) size: [usize; 2],
}

impl Part {
    fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    fn whole(resizes: &[[usize; 2]]) -> Self {
        Self::Tile(Cut {
            resizes: resizes.into(),
            corner: [0; 2],
            size: resizes[resizes.len() - 1],
        })
    }

    fn square(resizes: &[[usize; 2]], place: [usize; 2], side: usize) -> Self {
        Self::Tile(Cut {
            resizes: resizes.into(),
            corner: place.map(|it| it * side),
            size: [side; 2],
        })
    }

    pub(super) fn into_cut(self) -> Option<Cut> {
        if let Self::Tile(cut) = self { Some(cut) } else { None }
    }
}

#[derive(Debug)]
pub(crate) struct Processor {
    projector: ProjectorType,
    pub(super) filter: Filter,
    /// The side of what becomes one token, and that of a tile.
    block: usize,
    tile: usize,
    /// The fewest and the most pixels, where a picture keeps its shape.
    pixels: [usize; 2],
    /// Idefics3: the longer side, before it is cut.
    longest: usize,
    /// LFM2: the fewest and the most tiles.
    tiles: [usize; 2],
}

impl Processor {
    /// What the file does not say is as the family's processor has it by default.
    pub(super) fn read(file: &Gguf, tower: &TowerSpec, most_tokens: Option<usize>) -> Result<Self> {
        use ProjectorType::*;
        let TowerSpec { projector, block, .. } = *tower;
        let key = |key: &str, usual: usize| -> Result<usize> {
            Ok(file.get_opt(&format!("clip.vision.{key}"))?.unwrap_or(usual))
        };
        let (filter, tokens) = match projector {
            Idefics3 => (1, [1, 1]),
            Gemma3 => (2, [1, 1]),
            Gemma4 => (3, [1, 280]),
            Qwen3Vl => (3, [64, 16384]),
            Lfm2 => (2, [64, 256]),
        };
        let filter = match key("resample", filter)? {
            1 => Filter::Lanczos,
            2 => Filter::Bilinear,
            3 => Filter::Bicubic,
            other => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("cannot resize with the filter {other}"),
                ));
            }
        };
        let area = block * block;
        let most = most_tokens
            .map_or(key("image_max_pixels", area.saturating_mul(tokens[1]))?, |it| {
                it.saturating_mul(area)
            });
        let most = most.clamp(area, MOST_PIXELS);
        let tile = if projector == Lfm2 { key("preproc_image_size", 512)? } else { tower.tile };
        if matches!(projector, Idefics3 | Gemma3 | Lfm2)
            && (!tile.is_multiple_of(block) || !(1..=4096).contains(&tile))
        {
            return Err(Error::new(
                ErrorKind::InvalidFile,
                format!("a tile of {tile} pixels is not whole blocks of {block}"),
            ));
        }
        let mut processor = Self {
            projector,
            filter,
            block,
            tile,
            pixels: [key("image_min_pixels", area * tokens[0])?.min(most), most],
            longest: key("preproc_image_size", 4 * tile)?.clamp(1, 4096),
            tiles: [key("preproc_min_tiles", 2)?, key("preproc_max_tiles", 10)?]
                .map(|it| it.clamp(1, 10)),
        };
        most_tokens.into_iter().for_each(|tokens| processor.limit_tiles(tokens));
        Ok(processor)
    }

    fn limit_tiles(&mut self, tokens: usize) {
        let each = (self.tile / self.block).pow(2).max(1);
        match self.projector {
            ProjectorType::Lfm2 => self.tiles = [1; 2],
            ProjectorType::Idefics3 | ProjectorType::Gemma3 if tokens < each => {
                log::warn!(
                    "this model needs {each} tokens for a picture, so it has more than {tokens}"
                );
                self.longest = self.tile;
            }
            // One tile shows the whole picture.
            ProjectorType::Idefics3 => {
                self.longest =
                    self.longest.min((tokens / each - 1).isqrt().max(1).saturating_mul(self.tile))
            }
            _ => {}
        }
    }

    /// What the chat template writes for a picture.
    pub fn placeholder(&self) -> &'static str {
        match self.projector {
            ProjectorType::Idefics3 | ProjectorType::Lfm2 => "<image>",
            ProjectorType::Gemma3 => "<start_of_image>",
            ProjectorType::Gemma4 => "<|image|>",
            ProjectorType::Qwen3Vl => "<|image_pad|>",
        }
    }

    /// A tile's tokens down, and across.
    pub fn grid(&self, cut: &Cut) -> [usize; 2] {
        cut.size.map(|side| side / self.block)
    }

    pub fn token_count(&self, cut: &Cut) -> usize {
        self.grid(cut).iter().product()
    }

    pub fn layout(&self, picture: &Picture) -> Result<Vec<Part>> {
        let size = [picture.height(), picture.width()];
        if size[0].max(size[1]) > 200 * size[0].min(size[1]) {
            return Err(Error::invalid_input(
                "one side of the picture is over 200 times the other",
            ));
        }
        let framed = |before: &str, size, after: &str| {
            vec![Part::text(before), Part::whole(&[size]), Part::text(after)]
        };
        Ok(match self.projector {
            ProjectorType::Idefics3 => self.idefics3(size),
            ProjectorType::Gemma3 => {
                framed("\n\n<start_of_image>", [self.tile; 2], "<end_of_image>\n\n")
            }
            ProjectorType::Gemma4 => framed("<|image>", self.filling_budget(size), "<image|>"),
            ProjectorType::Qwen3Vl => framed("", self.within_budget(size), ""),
            ProjectorType::Lfm2 => self.lfm2(size),
        })
    }

    /// Tiles of a picture that is stretched to whole ones, and then all of it as one more.
    fn idefics3(&self, size: [usize; 2]) -> Vec<Part> {
        const AROUND: &str = "<fake_token_around_image>";
        let with_longer = |[height, width]: [usize; 2], longer: usize, multiple: usize| {
            let ratio = width as f64 / height as f64;
            let shorter =
                if width >= height { longer as f64 / ratio } else { longer as f64 * ratio };
            let shorter = (shorter as usize).next_multiple_of(multiple).max(1);
            if width >= height { [shorter, longer] } else { [longer, shorter] }
        };
        let first = with_longer(size, self.longest, 2);
        let second =
            with_longer(first, first[0].max(first[1]).next_multiple_of(self.tile), self.tile);
        let second = second.map(|side| side.next_multiple_of(self.tile));
        let ([down, across], mut parts) = (second.map(|side| side / self.tile), Vec::new());
        if down * across > 1 {
            for row in 0..down {
                for column in 0..across {
                    parts.push(Part::text(format!("{AROUND}<row_{}_col_{}>", row + 1, column + 1)));
                    parts.push(Part::square(&[first, second], [row, column], self.tile));
                }
                parts.push(Part::text("\n"));
            }
            parts.push(Part::text("\n"));
        }
        let whole = Part::whole(&[first, second, [self.tile; 2]]);
        parts.extend([Part::text(format!("{AROUND}<global-img>")), whole, Part::text(AROUND)]);
        parts
    }

    /// A large picture has tiles, and then a thumbnail.
    fn lfm2(&self, size: [usize; 2]) -> Vec<Part> {
        let mut parts = vec![Part::text("<|image_start|>")];
        let [height, width] = self.rounded(size);
        let [down, across] = self.nearest_tiling(size);
        if height * width > 2 * self.pixels[1] && down * across > 1 {
            for [row, column] in (0..down * across).map(|index| [index / across, index % across]) {
                parts.push(Part::text(format!("<|img_row_{}_col_{}|>", row + 1, column + 1)));
                parts.push(Part::square(
                    &[[down * self.tile, across * self.tile]],
                    [row, column],
                    self.tile,
                ));
            }
            parts.push(Part::text("<|img_thumbnail|>"));
        }
        parts.extend([Part::whole(&[self.within_budget(size)]), Part::text("<|image_end|>")]);
        parts
    }

    /// The tiles down and across that are nearest to a picture's shape. Of equals, the most that it
    /// half fills.
    fn nearest_tiling(&self, [height, width]: [usize; 2]) -> [usize; 2] {
        let (mut best, mut least) = ([1; 2], f64::INFINITY);
        for count in self.tiles[0]..=self.tiles[1] {
            for down in (1..=count).filter(|down| count.is_multiple_of(*down)) {
                let gap =
                    (width as f64 / height as f64 - (count / down) as f64 / down as f64).abs();
                if gap < least || gap == least && 2 * height * width > count * self.tile * self.tile
                {
                    (best, least) = ([down, count / down], gap);
                }
            }
        }
        best
    }

    fn in_blocks(
        &self,
        size: [usize; 2],
        scale: impl Fn(f64) -> f64,
        round: fn(f64) -> f64,
    ) -> [usize; 2] {
        size.map(|side| {
            (round(scale(side as f64) / self.block as f64) as usize).max(1) * self.block
        })
    }

    fn rounded(&self, size: [usize; 2]) -> [usize; 2] {
        self.in_blocks(size, |side| side, f64::round_ties_even)
    }

    /// The nearest whole blocks, unless those are too many pixels or too few.
    fn within_budget(&self, size: [usize; 2]) -> [usize; 2] {
        let ([least, most], rounded) = (self.pixels, self.rounded(size));
        let area = (size[0] * size[1]) as f64;
        match rounded[0] * rounded[1] {
            pixels if pixels > most => {
                self.in_blocks(size, |side| side / (area / most as f64).sqrt(), f64::floor)
            }
            pixels if pixels < least => {
                self.in_blocks(size, |side| side * (least as f64 / area).sqrt(), f64::ceil)
            }
            _ => rounded,
        }
    }

    /// As many whole blocks as the budget allows.
    fn filling_budget(&self, size: [usize; 2]) -> [usize; 2] {
        let (most, block) = (self.pixels[1], self.block);
        let scale = (most as f64 / (size[0] * size[1]) as f64).sqrt();
        let line =
            |long: usize, short: usize| (long / short * block).min(most / block / block * block);
        match size.map(|side| scale * (side as f64) < block as f64) {
            [true, _] => [block, line(size[1], size[0]).max(block)],
            [_, true] => [line(size[0], size[1]).max(block), block],
            _ => self.in_blocks(size, |side| scale * side, f64::floor),
        }
    }
}
