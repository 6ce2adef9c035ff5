//! Restoring a saved session. An input that starts with a brace is a head, which gets a right
//! checksum. Any other is a list of edits to a good file, and must change no logit.

use std::fs;
use std::path::PathBuf;

use siskin_llm::{Model, Result, SavedSession};
use siskin_tests::{SavedModel, TinyModel, byte_tokens};
use xxhash_rust::xxh3::xxh3_64;

use super::{damage, is_accepted, one_thread};
use crate::Target;

/// The magic and the version, which the head's length follows.
const LENGTH_AT: usize = 12;
const HEAD_AT: usize = 28;

pub struct SavedSessions {
    model: Model,
    path: PathBuf,
    whole: Vec<u8>,
    expected: Vec<f32>,
    _saved: SavedModel,
}

impl SavedSessions {
    pub fn new() -> Self {
        let saved = TinyModel::new("lfm2-sliding", 1).save();
        let builder = Model::builder().context(one_thread()).share_prefixes(true);
        let (model, path) = (builder.open(&saved).unwrap(), saved.path().with_file_name("session"));
        let mut session = model.session();
        session.eval(&byte_tokens("Once"), 0).unwrap();
        session.checkpoint().unwrap();
        session.eval(&[100; 70], 0).unwrap();
        session.save_with_notes(&path, "notes").unwrap();
        let expected = session.eval(&[101], 1).unwrap().row(0).to_vec();
        Self { model, whole: fs::read(&path).unwrap(), path, expected, _saved: saved }
    }

    fn head_and_pages(&self) -> (&[u8], &[u8]) {
        let length = u64::from_le_bytes(*self.whole[LENGTH_AT..].first_chunk().unwrap());
        let (head, rest) = self.whole[HEAD_AT..].split_at(length as usize);
        (head, &rest[8..])
    }

    fn logits_after(&self, file: &[u8]) -> Result<Vec<f32>> {
        fs::write(&self.path, file).unwrap();
        self.model.release_memory();
        let mut session = self.model.session();
        session.restore(SavedSession::open(&self.path)?)?;
        Ok(session.eval(&[101], 1)?.row(0).to_vec())
    }
}

impl Target for SavedSessions {
    fn seeds(&self) -> Vec<Vec<u8>> {
        let edits = (0..5).map(|action| [action, 30, 0, 7].repeat(2));
        edits.chain([self.head_and_pages().0.to_vec()]).collect()
    }

    fn run(&self, input: &[u8]) -> bool {
        if input.starts_with(b"{") {
            let checked = |part: &[u8]| [part, &xxh3_64(part).to_le_bytes()].concat();
            let preamble = [&self.whole[..LENGTH_AT], &(input.len() as u64).to_le_bytes()].concat();
            let file = [&checked(&preamble), &checked(input), self.head_and_pages().1].concat();
            return is_accepted(self.logits_after(&file));
        }
        is_accepted(self.logits_after(&damage(&self.whole, input)).map(|logits| {
            assert!(logits.iter().zip(&self.expected).all(|(a, b)| (a - b).abs() < 0.04));
        }))
    }
}
