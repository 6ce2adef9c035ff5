//! Replacing each picture's placeholder with what the model's processor puts there.

use super::prompt::Markup;
use crate::{Error, ErrorKind, Result};

/// What stands for one picture.
#[derive(Default)]
pub(crate) struct Expansion {
    pub text: String,
    /// The tokens of each tile, and the byte of the text that they go before.
    pub tiles: Vec<(usize, Vec<u32>)>,
}

impl Markup {
    pub(super) fn expanded(&self, placeholder: &str, expansions: Vec<Expansion>) -> Result<Self> {
        let spelled = self.text.match_indices(placeholder).map(|(at, _)| at);
        let places = Vec::from_iter(spelled.filter(|at| self.quoted.binary_search(at).is_err()));
        if places.len() != expansions.len() {
            let (places, pictures) = (places.len(), expansions.len());
            let message = format!(
                "the chat template writes {placeholder} {places} times for {pictures} pictures"
            );
            return Err(Error::new(ErrorKind::Template, message));
        }
        let (mut text, mut tiles, mut done) = (String::new(), Vec::new(), 0);
        // After each placeholder, where the rest of the text was and where it now is.
        let mut moves = vec![(0, 0)];
        for (place, expansion) in places.into_iter().zip(expansions) {
            text += &self.text[done..place];
            tiles.extend(expansion.tiles.into_iter().map(|(at, tokens)| (text.len() + at, tokens)));
            text += &expansion.text;
            done = place + placeholder.len();
            moves.push((done, text.len()));
        }
        text += &self.text[done..];

        let moved = |&at: &usize| {
            let (old, new) = moves[moves.partition_point(|&(old, _)| old <= at) - 1];
            text.floor_char_boundary(at - old + new)
        };
        Ok(Self {
            quoted: self.quoted.iter().map(moved).collect(),
            generation_start: self.generation_start.as_ref().map(moved),
            turn_starts: self.turn_starts.iter().map(moved).collect(),
            text,
            tiles,
            ..self.clone()
        })
    }
}
