//! Running the tower on a tile, once, when a pass first needs that.

use std::sync::{Arc, Mutex};

use siskin_ggml::{Context, Device, FileContents, Gguf};

use super::{Pixels, lock};
use crate::network::{Loading, PictureRows, Tower, TowerSpec};
use crate::{Cancel, ErrorKind, Result};

pub(crate) struct EncoderSettings {
    /// Where the language model runs now.
    pub context: Box<dyn Fn() -> Context + Send>,
    pub loading: Loading,
}

pub(super) struct Encoder {
    /// A hash of the file's bytes, once it is needed.
    identity: Mutex<(FileContents, Option<u64>)>,
    state: Mutex<State>,
}

struct State {
    file: Gguf,
    settings: EncoderSettings,
    tower: Option<(Tower, Device)>,
    has_gpu_failed: bool,
}

impl Encoder {
    pub fn new(file: Gguf, settings: EncoderSettings) -> Self {
        let identity = Mutex::new((FileContents::of(&file), None));
        Self {
            identity,
            state: Mutex::new(State { file, settings, tower: None, has_gpu_failed: false }),
        }
    }

    pub fn identity(&self) -> Result<u64> {
        let (contents, known) = &mut *lock(&self.identity);
        if let Some(known) = *known {
            return Ok(known);
        }
        Ok(*known.insert(contents.hash()?))
    }

    pub fn release(&self) -> u64 {
        lock(&self.state).tower.as_mut().map_or(0, |(tower, _)| tower.release())
    }

    /// The CPU takes over from a GPU that fails.
    fn encode(&self, pixels: &Pixels, cancel: Option<&Cancel>) -> Result<Arc<[f32]>> {
        let mut state = lock(&self.state);
        let context = (state.settings.context)();
        if context.device() != Device::Cpu && !state.has_gpu_failed {
            match state.run(&context, pixels, cancel) {
                Err(error) if error.kind() != ErrorKind::Cancelled => {
                    log::warn!("encoding pictures on the CPU, since the GPU failed: {error}");
                    state.has_gpu_failed = true;
                }
                outcome => return outcome,
            }
        }
        state.run(&context.cpu(), pixels, cancel)
    }
}

impl State {
    fn run(
        &mut self,
        context: &Context,
        pixels: &Pixels,
        cancel: Option<&Cancel>,
    ) -> Result<Arc<[f32]>> {
        let tower = match self.tower.take().filter(|(_, device)| *device == context.device()) {
            Some((tower, _)) => tower,
            None => TowerSpec::read(&self.file)?.load(context, &self.settings.loading)?,
        };
        let (tower, _) = self.tower.insert((tower, context.device()));
        Ok(tower.run(&pixels.rgb, pixels.size, cancel)?.into())
    }
}

pub(super) struct Tile {
    encoder: Arc<Encoder>,
    contents: Mutex<Contents>,
    /// The most memory that it takes.
    pub bytes: usize,
}

enum Contents {
    Pixels(Pixels),
    Rows(Arc<[f32]>),
}

impl Tile {
    pub fn new(encoder: Arc<Encoder>, pixels: Pixels, row_bytes: usize) -> Self {
        Self {
            encoder,
            bytes: row_bytes.max(pixels.rgb.len()),
            contents: Mutex::new(Contents::Pixels(pixels)),
        }
    }
}

impl PictureRows for Tile {
    fn rows(&self, cancel: Option<&Cancel>) -> Result<Arc<[f32]>> {
        let mut contents = lock(&self.contents);
        let rows = match &*contents {
            Contents::Pixels(pixels) => self.encoder.encode(pixels, cancel)?,
            Contents::Rows(rows) => Arc::clone(rows),
        };
        *contents = Contents::Rows(Arc::clone(&rows));
        Ok(rows)
    }
}
