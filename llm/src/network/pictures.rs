//! Pictures in a sequence: rows that were made elsewhere, in place of some tokens' embeddings.

use std::fmt;
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use siskin_ggml::{Cancel, Gguf, Node, Plan};

use super::SequencePart;
use super::mixer::Sequence;
use super::reader::FamilyReader;
use crate::{Error, Result};

/// Tokens from here on stand for a picture's rows. They are made from its hash, so that whatever
/// compares tokens tells pictures apart.
pub(crate) const FIRST_PICTURE_TOKEN: u32 = 1 << 31;

const ROWS: &str = "picture_rows";
const PLACES: &str = "picture_places";
const COORDINATES: &str = "coordinates";
const SECTIONS: &str = "rope.dimension_sections";

pub(crate) fn is_picture(token: u32) -> bool {
    token >= FIRST_PICTURE_TOKEN
}

/// A picture, or one tile of it. It is encoded only if a pass has to read it.
pub(crate) trait PictureRows: Send + Sync + RefUnwindSafe {
    fn rows(&self, cancel: Option<&Cancel>) -> Result<Arc<[f32]>>;
}

/// The tokens that stand for one tile.
#[derive(Clone)]
pub(crate) struct PictureSpan {
    pub start: usize,
    /// Its tokens down, and across.
    pub grid: [usize; 2],
    /// Whether they see each other, and so have to be read in one pass.
    pub is_bidirectional: bool,
    pub source: Arc<dyn PictureRows>,
}

impl PictureSpan {
    pub fn tokens(&self) -> Range<usize> {
        self.start..self.start + self.grid[0] * self.grid[1]
    }

    /// How many tokens a pass reads from `start` on, if it would otherwise read `count`.
    pub fn pass_len(all: &[Self], start: usize, count: usize) -> usize {
        match all.iter().find(|span| span.is_bidirectional && span.tokens().end > start) {
            Some(span) if span.start <= start && count > 0 => span.tokens().end - start,
            Some(span) => count.min(span.start.saturating_sub(start)),
            None => count,
        }
    }

    pub(super) fn is_bidirectional_at(all: &[Self], place: usize) -> bool {
        all.iter().any(|span| span.is_bidirectional && span.tokens().contains(&place))
    }

    /// M-RoPE's time, row and column. A picture takes up as many positions as its longer side.
    fn coordinates(all: &[Self], place: usize) -> [u32; 3] {
        let mut saved = 0;
        for span in all.iter().take_while(|span| span.start <= place) {
            let [down, across] = span.grid;
            if span.tokens().contains(&place) {
                let index = place - span.start;
                return [0, index / across, index % across]
                    .map(|it| (span.start - saved + it) as u32);
            }
            saved += down * across - down.max(across);
        }
        [(place - saved) as u32; 3]
    }
}

impl fmt::Debug for PictureSpan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "PictureSpan({:?})", self.tokens())
    }
}

/// How a model takes pictures.
#[derive(Clone, Copy)]
pub(super) struct PictureInputs {
    width: usize,
    /// DeepStack: the number of first layers after which more of a picture's features are added.
    pub deepstack: usize,
    /// M-RoPE: how many pairs turn by the row, and by the column.
    sections: Option<[usize; 2]>,
    /// The token that stands for a picture's, where a layer looks up an input of its own.
    padding: u32,
}

/// The pictures of a pass, in a graph.
#[derive(Clone, Copy)]
pub(super) struct PictureFeatures<'g> {
    inputs: PictureInputs,
    rows: Node<'g>,
    places: Node<'g>,
}

impl PictureInputs {
    pub fn read(model: FamilyReader, file: &Gguf) -> Result<Self> {
        let deepstack = model.switch("n_deepstack_layers")?.unwrap_or(0);
        if deepstack >= model.layers {
            return Err(model.impossible("n_deepstack_layers", deepstack));
        }
        let sections = match model.list::<usize>(SECTIONS)?.as_deref() {
            None => None,
            Some(&[_, rows, columns, ..]) => Some([rows, columns]),
            Some(few) => return Err(model.impossible(SECTIONS, format_args!("{few:?}"))),
        };
        let vocabulary = model.rows("token_embd.weight")?;
        let padding = file.get_opt::<u32>("tokenizer.ggml.padding_token_id")?;
        let padding = padding.filter(|&id| (id as usize) < vocabulary).unwrap_or(0);
        Ok(Self { width: model.width, deepstack, sections, padding })
    }

    /// The values in each of a picture's rows.
    pub fn row_len(self) -> usize {
        self.width * (1 + self.deepstack)
    }

    pub fn declare<'g>(self, sequence: &mut Sequence<'g>) -> PictureFeatures<'g> {
        let (graph, count) = (sequence.graph, sequence.graph.dim(PLACES));
        if let Some(sections) = self.sections {
            // The axes take turns, for as long as their sections last.
            let axis = move |pair: usize| match pair % 3 {
                axis @ 1.. if pair / 3 < sections[axis - 1] => axis,
                _ => 0,
            };
            sequence.axes =
                Some((graph.input::<u32>(COORDINATES, (sequence.tokens, 3)), Box::new(axis)));
        }
        let rows = graph.input::<f32>(ROWS, (count, self.row_len()));
        PictureFeatures { inputs: self, rows, places: graph.input::<u32>(PLACES, count) }
    }

    /// Sets a pass's inputs, and turns the tokens of pictures into padding.
    pub fn feed(
        self,
        plan: &mut Plan,
        parts: &[SequencePart],
        ids: &mut [u32],
        cancel: Option<&Cancel>,
    ) -> Result<()> {
        let (mut rows, mut places, mut coordinates) = (Vec::new(), Vec::new(), Vec::new());
        let mut first_row = 0;
        for part in parts {
            let read = part.state.len()..part.state.len() + part.tokens.len();
            for span in part.pictures {
                let own = span.start.max(read.start)..span.tokens().end.min(read.end);
                let row = |place: usize| first_row + place - read.start;
                // A session that was rewound into a picture may have gone on with text.
                let own =
                    own.start..own.clone().find(|&it| !is_picture(ids[row(it)])).unwrap_or(own.end);
                if !own.is_empty() {
                    let values = (own.start - span.start) * self.row_len()
                        ..(own.end - span.start) * self.row_len();
                    rows.extend_from_slice(&span.source.rows(cancel)?[values]);
                    places.extend(own.map(|place| row(place) as u32));
                }
            }
            if self.sections.is_some() {
                coordinates
                    .extend(read.flat_map(|place| PictureSpan::coordinates(part.pictures, place)));
            }
            first_row += part.tokens.len();
        }
        places.iter().for_each(|&place| ids[place as usize] = self.padding);
        if ids.iter().copied().any(is_picture) {
            return Err(Error::invalid_input("a token stands for a picture that was not given"));
        }
        if self.sections.is_some() {
            plan.set(COORDINATES, &coordinates)?;
        }
        plan.set(ROWS, &rows)?;
        Ok(plan.set(PLACES, &places)?)
    }
}

impl<'g> PictureFeatures<'g> {
    fn level(self, level: usize) -> Node<'g> {
        self.rows.slice(1, level * self.inputs.width..(level + 1) * self.inputs.width)
    }

    pub fn replace_in(self, embedded: Node<'g>) -> Node<'g> {
        embedded.set_rows(self.places, self.level(0))
    }

    /// `x` is what the layer with this number has made.
    pub fn add_after(self, layer: usize, x: Node<'g>) -> Node<'g> {
        match layer < self.inputs.deepstack {
            true => x.set_rows(self.places, x.rows(self.places) + self.level(layer + 1)),
            false => x,
        }
    }
}
