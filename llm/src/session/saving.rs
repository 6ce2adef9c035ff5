//! Saving a session in a file, and restoring it.

use std::path::Path;
use std::sync::Arc;

use super::Session;
use crate::model::History;
use crate::saved::{SavedSession, SessionWriter};
use crate::{Error, Result};

impl Session {
    /// Writes the tokens and their KV cache to a file that only this user can read.
    ///
    /// The file appears whole or not at all. It may replace an earlier saved session, but no other
    /// kind of file.
    #[doc(alias("llama_state_save_file", "prompt cache"))]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with_notes(path, "")
    }

    /// As [`save`](Self::save), with any text of the caller's, such as the messages of a chat.
    /// [`SavedSession::notes`] gives it back.
    pub fn save_with_notes(&self, path: impl AsRef<Path>, notes: &str) -> Result<()> {
        let mut writer = SessionWriter::new(&self.model, (&self.scales, &self.tokens), notes);
        if self.is_sharing {
            writer.add_shared_states();
        }
        self.history.states().for_each(|state| writer.add_state(state));
        writer.write(path.as_ref(), &|| false).map(drop)
    }

    /// Replaces the tokens with a saved session's, and says how many need not be read again.
    ///
    /// The saved KV cache is used only if it is undamaged, fits the budget, and was made from the
    /// same weights and adapters by the same release, kernels and device. Otherwise this returns 0, and the next
    /// pass reads the tokens. So a file never changes an answer.
    ///
    /// It is an error, which leaves the session as it was, if the tokens are of another vocabulary
    /// or too many for the context.
    #[doc(alias("llama_state_load_file", "load"))]
    pub fn restore(&mut self, mut saved: SavedSession) -> Result<usize> {
        let about = |error: Error| error.about(saved.name());
        saved.check_tokens(&self.model).map_err(about)?;
        self.release_state();
        self.read_with(None);
        (self.tokens, self.pictures) = (Arc::new(saved.tokens().to_vec()), None);
        match saved.read_states(&self.model, &self.scales, self.is_sharing) {
            Ok(Some((state, network))) => self.history = History::of(state, network),
            Ok(None) => {}
            Err(error) => log::warn!("{}: its tokens will be read again: {error}", saved.name()),
        }
        Ok(self.read())
    }
}
