//! A session's dealings with the prefixes that its model keeps. They do nothing unless it shares.

use std::thread;

use super::Session;
use crate::model::History;

impl Session {
    pub(crate) fn is_sharing(&self) -> bool {
        self.is_sharing
    }

    /// Skips the unread tokens that another session has read, but not the last `keep`. It says
    /// where the tokens part from all that have been published.
    pub(crate) fn catch_up(&mut self, keep: usize) -> Option<usize> {
        if !self.is_sharing || self.unread() <= keep {
            return None;
        }
        let key = (&self.scales, &self.tokens[..self.tokens.len() - keep]);
        let found = self.model.cache().find(key, self.read());
        if let Some((state, network)) = found.state {
            self.history = History::of(state, network);
        }
        Some(found.branch)
    }

    /// Lets other sessions go on from what this one has read.
    pub(crate) fn publish(&self, is_checkpoint: bool) {
        if let Some(state) = self.history.state().filter(|_| self.is_sharing) {
            self.model.cache().publish((&self.scales, &self.tokens), state, is_checkpoint);
        }
    }

    /// Lets go of its memory, and keeps its tokens. What has not been evicted by the next pass need
    /// not be read again.
    pub(crate) fn release_state(&mut self) {
        self.publish(false);
        self.history = History::default();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A panic may have come between a change to the tokens and the change to their state.
        if thread::panicking() {
            return;
        }
        if let Some(draft) = &mut self.draft_session {
            draft.rewind(draft.shared_with(&self.tokens));
        }
        self.release_state();
        if !self.is_sharing {
            self.model.cache().trim();
        }
    }
}
