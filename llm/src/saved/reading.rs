//! Reading a saved session.

use std::fmt;
use std::fs::{self, File};
use std::io::Seek;
use std::path::Path;

use siskin_ggml::{State, StatePool};

use super::format::{CHECKSUM_BYTES, Checked, Head, damaged};
use crate::cache::NetworkId;
use crate::network::{AdapterScales, is_picture};
use crate::{Error, Model, Result};

/// A file from [`Session::save`](crate::Session::save), ready for
/// [`Session::restore`](crate::Session::restore). Every later release can open it.
///
/// ```no_run
/// # use siskin_llm::{Model, SavedSession};
/// # let model = Model::open("model.gguf")?;
/// let mut session = model.session();
/// session.eval(&model.tokenizer().encode("A long document", &Default::default())?, 0)?;
/// session.save("document.session")?;
///
/// // In another process:
/// let mut session = model.session();
/// session.restore(SavedSession::open("document.session")?)?;
/// # Ok::<(), siskin_llm::Error>(())
/// ```
pub struct SavedSession {
    name: String,
    pub(super) head: Head,
    /// It stands at the first page.
    file: File,
}

impl SavedSession {
    /// Reads and checks the tokens and the notes, but not yet the KV cache.
    ///
    /// The error is [`InvalidFile`](crate::ErrorKind::InvalidFile) for a saved session that is
    /// damaged, and [`InvalidInput`](crate::ErrorKind::InvalidInput) for another kind of file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let (head, file) = open_regular(path)
            .and_then(|file| Ok((Head::read(&mut &file, file.metadata()?.len())?, file)))
            .map_err(|error| error.about(&name))?;
        Ok(Self { name, head, file })
    }

    /// The session's tokens.
    pub fn tokens(&self) -> &[u32] {
        &self.head.tokens
    }

    /// The text given to [`Session::save_with_notes`](crate::Session::save_with_notes).
    pub fn notes(&self) -> &str {
        &self.head.notes
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn check_tokens(&self, model: &Model) -> Result<()> {
        if self.head.vocabulary != model.identity().vocabulary(model.tokenizer()) {
            return Err(Error::invalid_input("saved by a model with another vocabulary"));
        }
        self.tokens()
            .split(|&token| is_picture(token))
            .try_for_each(|text| model.check_tokens(text))?;
        model.check_length(self.tokens().len())
    }

    pub(super) fn scales(&self, model: &Model) -> Result<AdapterScales> {
        model.scales(bytemuck::cast_slice(&self.head.scales))
    }

    /// Fails unless this model would make the saved pages.
    pub(super) fn check_origin(&self, model: &Model, pool: &StatePool) -> Result<()> {
        let (head, identity) = (&self.head, model.identity());
        let other = if head.layout != identity.layout(model, pool) {
            "another model, release, device or set of kernels"
        } else if !identity.has_weights(head.stamp, head.weights)? {
            "other weights"
        } else {
            return Ok(());
        };
        Err(Error::invalid_input(format!("it was saved with {other}")))
    }

    /// Reads the saved states, and gives the longest, if there is any. It may publish them all.
    pub(crate) fn read_states(
        &mut self,
        model: &Model,
        scales: &AdapterScales,
        should_publish: bool,
    ) -> Result<Option<(State, NetworkId)>> {
        let cache = model.cache();
        let Some((pool, network)) = cache.pool().filter(|_| !self.head.lengths.is_empty()) else {
            return Ok(None);
        };
        self.check_origin(model, &pool)?;
        if self.scales(model)? != *scales {
            return Err(Error::invalid_input("it was saved with other scales of the adapters"));
        }
        let bytes = pool.saved_bytes(&self.head.lengths);
        let left = self.file.metadata()?.len().saturating_sub(self.file.stream_position()?);
        if left != bytes.saturating_add(CHECKSUM_BYTES) {
            return Err(damaged());
        }
        // No pass may take the room that is made here.
        let _network = model.network();
        cache.make_room(|_| bytes)?;

        let mut input = Checked::new(&self.file);
        let mut states = pool.read(&self.head.lengths, &mut input)?;
        input.verify()?;
        for (state, after) in states.iter().zip((0..states.len()).rev()).filter(|_| should_publish)
        {
            cache.publish((scales, self.tokens()), (state, network), after > 0);
        }
        Ok(states.pop().map(|state| (state, network)))
    }
}

/// Opening a pipe may never end.
pub(super) fn open_regular(path: &Path) -> Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(Error::invalid_input("a folder or a device; give the name of a file"));
    }
    Ok(File::open(path)?)
}

impl fmt::Debug for SavedSession {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("SavedSession");
        fields
            .field("name", &self.name)
            .field("tokens", &self.tokens().len())
            .finish_non_exhaustive()
    }
}
