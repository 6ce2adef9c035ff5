//! Writing a saved session.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use siskin_ggml::{State, StatePool};
use tempfile::NamedTempFile;

use super::format::{Checked, Head, head_length};
use super::reading::open_regular;
use crate::cache::{Key, NetworkId};
use crate::files::{AtPath, unfinished};
use crate::network::AdapterScales;
use crate::{Model, Result};

/// Of a long conversation's checkpoints, the first and the last few are the ones that get used.
const LAST_STATES: usize = 4;

/// Gathers the states that are to be saved, and then writes their file.
pub(crate) struct SessionWriter<'a> {
    model: &'a Model,
    scales: &'a AdapterScales,
    tokens: &'a [u32],
    notes: &'a str,
    pool: Option<(StatePool, NetworkId)>,
    /// Of prefixes of the tokens, by their lengths.
    states: BTreeMap<usize, State>,
}

impl<'a> SessionWriter<'a> {
    pub fn new(model: &'a Model, (scales, tokens): Key<'a>, notes: &'a str) -> Self {
        Self { model, scales, tokens, notes, pool: model.cache().pool(), states: BTreeMap::new() }
    }

    /// Adds the states that have been published for prefixes of the tokens.
    pub fn add_shared_states(&mut self) {
        let states = self.model.cache().states_along((self.scales, self.tokens));
        if let Some((_, network)) = self.model.cache().pool() {
            states.into_iter().for_each(|state| self.add_state((state, network)));
        }
    }

    pub fn add_state(&mut self, (state, network): (State, NetworkId)) {
        if self.pool.as_ref().is_some_and(|pool| pool.1 == network) && !state.is_empty() {
            self.states.insert(state.len(), state);
        }
        let is_spare = |index: usize| match self.model.info().needs_checkpoints() {
            true => index > 0 && index + LAST_STATES < self.states.len(),
            false => index + 1 < self.states.len(),
        };
        if let Some((_, &len)) = self.states.keys().enumerate().find(|it| is_spare(it.0)) {
            self.states.remove(&len);
        }
    }

    pub fn lengths(&self) -> Vec<usize> {
        self.states.keys().copied().collect()
    }

    /// At least as many bytes as the file will have.
    pub fn bytes(&self) -> u64 {
        let pages = self.pool.as_ref().map_or(0, |(pool, _)| pool.saved_bytes(&self.lengths()));
        pages
            + 512
            + 11 * (self.tokens.len() + self.scales.values().len()) as u64
            + 6 * self.notes.len() as u64
    }

    /// Gives the size of the file. It fails, and leaves nothing, as soon as `should_stop` says so.
    pub fn write(self, path: &Path, should_stop: &dyn Fn() -> bool) -> Result<u64> {
        let file = self.write_beside(path, should_stop).at(path)?;
        let file = unfinished::finish(file, path, || go_on(should_stop).at(path))?;
        Ok(file.metadata().at(path)?.len())
    }

    fn write_beside(
        mut self,
        path: &Path,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<NamedTempFile> {
        if path.exists() {
            head_length(&mut open_regular(path)?)?;
        }
        let (mut file, identity) =
            (unfinished::create_private_beside(path)?, self.model.identity());
        let weights = identity.weights().unwrap_or_else(|error| {
            log::warn!("only the tokens are saved, since the model cannot be identified: {error}");
            self.states.clear();
            0
        });
        let head = Head {
            tokens: self.tokens.to_vec(),
            notes: self.notes.into(),
            vocabulary: identity.vocabulary(self.model.tokenizer()),
            lengths: self.lengths(),
            stamp: if self.states.is_empty() { 0 } else { identity.stamp() },
            weights,
            scales: bytemuck::cast_slice(self.scales.values()).into(),
            layout: self.pool.as_ref().map_or(0, |(pool, _)| identity.layout(self.model, pool)),
        };
        head.write(&mut file)?;

        let mut out = Checked::new(Interruptible { inner: file.as_file(), should_stop });
        if let Some((pool, _)) = &self.pool {
            pool.write(&Vec::from_iter(self.states.into_values()), &mut out)?;
        }
        out.write_checksum()?;
        Ok(file)
    }
}

fn go_on(should_stop: &dyn Fn() -> bool) -> io::Result<()> {
    if should_stop() { Err(io::Error::other("stopped")) } else { Ok(()) }
}

struct Interruptible<'a, T> {
    inner: T,
    should_stop: &'a dyn Fn() -> bool,
}

impl<T: Write> Write for Interruptible<'_, T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        go_on(self.should_stop)?;
        self.inner.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
