//! Pictures in a prompt: from a [`Picture`] to the tiles that a model reads in place of tokens.

#[cfg(feature = "vision")]
mod codec;
#[cfg(not(feature = "vision"))]
#[path = "no_codec.rs"]
mod codec;
mod encoder;
mod layout;
mod picture;
mod pixels;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use siskin_ggml::Gguf;

pub(crate) use self::encoder::EncoderSettings;
use self::encoder::{Encoder, Tile};
use self::layout::Processor;
pub(crate) use self::layout::{Cut, Part};
pub use self::picture::Picture;
use self::pixels::Pixels;
use crate::error::check_cancel;
use crate::network::{FIRST_PICTURE_TOKEN, PictureSpan, TowerSpec};
use crate::{Cancel, Error, Result};

/// How much is kept of the latest pictures' tiles, beside what sessions hold.
const RECENT_BYTES: usize = 64 << 20;

/// What a picture's tokens are made from. It covers the projector and its settings too.
type Key = [u8; 32];

pub(crate) struct Vision {
    pub processor: Processor,
    is_bidirectional: bool,
    row_len: usize,
    encoder: Arc<Encoder>,
    /// The latest first. A follow-up question neither decodes nor encodes these again.
    recent: Mutex<VecDeque<(Key, Vec<Arc<Tile>>)>>,
    /// A decoded picture can take hundreds of megabytes, so there is only ever one.
    decoding: Mutex<()>,
}

/// What a language model asks of a projector.
#[derive(Clone, Copy)]
pub(crate) struct PictureNeeds {
    pub row_len: usize,
    /// Whether the tokens of a picture see each other in some layer.
    pub sees_ahead: bool,
    pub most_tokens: Option<usize>,
}

impl Vision {
    /// Checks an `mmproj` file. Its weights are read when the first picture needs them.
    pub fn new(file: &Gguf, needs: PictureNeeds, settings: EncoderSettings) -> Result<Self> {
        codec::check_available()?;
        let spec = TowerSpec::read(file)?;
        if spec.row_len != needs.row_len {
            let (theirs, ours) = (spec.row_len, needs.row_len);
            let message = format!(
                "this projector is another model's: it gives {theirs} values for a token, not {ours}"
            );
            return Err(Error::invalid_input(message).about(file.name()));
        }
        Ok(Self {
            processor: Processor::read(file, &spec, needs.most_tokens)
                .map_err(|it| it.about(file.name()))?,
            is_bidirectional: needs.sees_ahead,
            row_len: spec.row_len,
            encoder: Arc::new(Encoder::new(file.clone(), settings)),
            recent: Mutex::default(),
            decoding: Mutex::default(),
        })
    }

    /// The tokens of the tile with this number.
    pub fn tokens(&self, picture: &Picture, number: usize, cut: &Cut) -> Result<Vec<u32>> {
        let key = self.key(picture)?;
        let eight = |index: usize| {
            let hash =
                codec::hash(&[&key, &(number as u64).to_le_bytes(), &(index as u64).to_le_bytes()]);
            bytemuck::cast::<_, [[u8; 4]; 8]>(hash)
                .map(|word| u32::from_le_bytes(word) | FIRST_PICTURE_TOKEN)
        };
        Ok((0..).flat_map(eight).take(self.processor.token_count(cut)).collect())
    }

    /// The spans of a picture's tiles, which have yet to be told where they start.
    pub fn spans(&self, picture: &Picture, cancel: Option<&Cancel>) -> Result<Vec<PictureSpan>> {
        let cuts =
            Vec::from_iter(self.processor.layout(picture)?.into_iter().filter_map(Part::into_cut));
        let span = |(cut, tile): (&Cut, Arc<Tile>)| PictureSpan {
            start: 0,
            grid: self.processor.grid(cut),
            is_bidirectional: self.is_bidirectional,
            source: tile,
        };
        Ok(cuts.iter().zip(self.tiles(picture, &cuts, cancel)?).map(span).collect())
    }

    /// Frees what can be made again, and says about how many bytes that was.
    pub fn release(&self) -> u64 {
        let recent = std::mem::take(&mut *lock(&self.recent));
        recent.iter().map(|(_, tiles)| bytes(tiles) as u64).sum::<u64>() + self.encoder.release()
    }

    fn key(&self, picture: &Picture) -> Result<Key> {
        let projector = self.encoder.identity()?.to_le_bytes();
        Ok(codec::hash(&[picture.hash(), &projector, format!("{:?}", self.processor).as_bytes()]))
    }

    fn tiles(
        &self,
        picture: &Picture,
        cuts: &[Cut],
        cancel: Option<&Cancel>,
    ) -> Result<Vec<Arc<Tile>>> {
        let key = self.key(picture)?;
        if let Some(tiles) = self.recall(key) {
            return Ok(tiles);
        }
        let _only = lock(&self.decoding);
        check_cancel(cancel)?;
        if let Some(tiles) = self.recall(key) {
            return Ok(tiles);
        }
        let tile = |(cut, pixels): (&Cut, Pixels)| {
            let tokens = self.processor.token_count(cut);
            Arc::new(Tile::new(Arc::clone(&self.encoder), pixels, 4 * tokens * self.row_len))
        };
        let pixels = picture.decode()?.cut(cuts, self.processor.filter)?;
        let tiles = Vec::from_iter(cuts.iter().zip(pixels).map(tile));

        let (mut recent, mut total) = (lock(&self.recent), 0);
        recent.retain(|(_, older)| {
            total += bytes(older);
            total + bytes(&tiles) <= RECENT_BYTES
        });
        recent.push_front((key, tiles.clone()));
        Ok(tiles)
    }

    fn recall(&self, key: Key) -> Option<Vec<Arc<Tile>>> {
        let mut recent = lock(&self.recent);
        let place = recent.iter().position(|(known, _)| *known == key)?;
        recent.make_contiguous()[..=place].rotate_right(1);
        Some(recent[0].1.clone())
    }
}

fn bytes(tiles: &[Arc<Tile>]) -> usize {
    tiles.iter().map(|tile| tile.bytes).sum()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
